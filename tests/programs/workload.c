/* workload IDLE: two threads serve requests, and spend a quarter of the time on "/light" and the
 * rest on "/heavy", beside IDLE threads that sleep. For each line of input it prints how many were
 * served. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "ready.h"

#ifndef ODD_NAME
#define ODD_NAME "/heavy"
#endif

struct request {
    char path[64];
};

atomic_long served;
volatile int phase;

static inline __attribute__((always_inline)) void churn(long turns)
{
    for (unsigned long state = 1; turns > 0; turns--) {
        state = state * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

__attribute__((noinline)) void light(void)
{
    churn(100000);
}

__attribute__((noinline)) void heavy(void)
{
    churn(300000);
}

__attribute__((noinline)) void serve(struct request *request, void (*work)(void))
{
    __asm__ volatile("" : : "r"(request) : "memory");
    work();
    request->path[0] = '\0';
    served++;
}

static void *work(void *argument)
{
    struct request *request = malloc(sizeof *request); /* One place for every path. */
    while (request) {
        strcpy(request->path, "/light");
        serve(request, light);
        strcpy(request->path, ODD_NAME);
        serve(request, heavy);
    }
    return argument;
}

/* A stop would fail the wait, or begin its timeout anew. */
__attribute__((noinline)) void *idle(void *argument)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 3600 * 1000);
    abort();
    return argument;
}

int main(int argc, char **argv)
{
    for (int i = -2; i < (argc > 1 ? atoi(argv[1]) : 0); i++)
        pthread_create(&(pthread_t){ 0 }, NULL, i < 0 ? work : idle, NULL);
    announce_ready();
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        phase++;
        printf("served %ld\n", served);
    }
}
