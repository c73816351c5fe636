/* Makes a known number of calls, from several threads, under a timer signal.
 * Its argument is the number. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "ready.h"
#include "syscall_site.h"

enum {
    THREADS = 3
};

static long calls;
static atomic_long total, ticks;

__attribute__((noinline)) void leaf(void)
{
    total++;
}

__attribute__((noinline)) void count_call(void)
{
    leaf();
    raw_syscall(0, 0, 0, SYS_getpid);
}

static void on_tick(int number)
{
    (void)number;
    ticks++;
}

static void *run(void *unused)
{
    for (long i = 0; i < calls; i++)
        count_call();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    calls = strtol(argv[argc - 1], NULL, 10) / THREADS;
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_RESTART }, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    pthread_sigmask(SIG_BLOCK, &tick, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("\ntotal %ld\n", (long)total);
    return 0;
}
