/* Leaks after a line of input, while a second thread sleeps. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "ready.h"

static void *volatile kept;

static void *doze(void *unused)
{
    int fd = epoll_create1(0);
    for (;;)
        epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1);
    return unused;
}

/* Named as OCaml's compiler would, so a probe here is a trap. */
__attribute__((noinline)) void camlLeaky__leak_1(void)
{
    kept = malloc(77);
}

int main(void)
{
    pthread_create(&(pthread_t){ 0 }, NULL, doze, NULL);
    announce_ready();
    getchar();
    for (int i = 0; i < 10; i++)
        camlLeaky__leak_1();
}
