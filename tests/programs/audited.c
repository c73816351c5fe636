/* Busy threads that check every result, under a timer's signal whose handler does the same. It
 * aborts at the first that is wrong. Each line of input is answered with "ok":
 *   audit        once every thread has made progress
 *   mark COUNT   after that many calls of mark(), which are numbered from the start
 *   confine      once every thread is under a filter that kills for all but its own few calls */
#define _GNU_SOURCE 1
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "filters.h"
#include "ready.h"

enum {
    THREAD_COUNT = 3,
    AUDITED_STEPS = 50,
};

struct account {
    unsigned long steps, sum;
    const char *owner;
};

static atomic_ulong progress[THREAD_COUNT];
static volatile long marked;

static unsigned long mix(unsigned long sum, unsigned long number, double weight)
{
    return sum * 31 + number + (unsigned long)(weight * 4);
}

__attribute__((noinline)) unsigned long settle(struct account *account, unsigned long number,
                                               double weight)
{
    account->steps++;
    account->sum = mix(account->sum, number, weight); /* statement */
    return account->sum;
}

__attribute__((noinline)) void mark(const struct account *account, long number)
{
    marked += number + (long)account->steps;
}

static void check_step(struct account *account, unsigned long number)
{
    static unsigned long (*volatile function)(struct account *, unsigned long, double) = settle;
    double weight = (double)(number % 1000) / 4;
    unsigned long steps = account->steps, expected = mix(account->sum, number, weight);
    errno = (int)(number % 100);
    if (function(account, number, weight) != expected || account->steps != steps + 1 ||
        errno != (int)(number % 100))
        abort();
}

static void tick(int number)
{
    int saved = errno;
    check_step(&(struct account){ .owner = "handler" }, (unsigned long)number);
    errno = saved;
}

static void *work(void *counter)
{
    struct account account = { .owner = "worker" };
    sigset_t mask;
    sigemptyset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (unsigned long number = 1;; number++) {
        check_step(&account, number);
        atomic_store_explicit((atomic_ulong *)counter, number, memory_order_relaxed);
        if (number % 256 == 0) { /* Leaves some of a small machine to the test. */
            pthread_sigmask(SIG_SETMASK, NULL, &mask);
            if (sigismember(&mask, SIGALRM) || sigismember(&mask, SIGSEGV))
                abort();
            sched_yield();
        }
    }
    return NULL;
}

static void audit(void)
{
    for (int i = 0; i < THREAD_COUNT; i++) {
        for (unsigned long start = progress[i]; progress[i] - start < AUDITED_STEPS;)
            sched_yield();
    }
}

static void mark_many(long count)
{
    static void (*volatile function)(const struct account *, long) = mark;
    static long number;
    while (count-- > 0)
        function(&(struct account){ .steps = 7, .owner = "marker" }, ++number);
}

static void confine(void)
{
    static const int own[] = { SYS_read,           SYS_write,        SYS_sched_yield,
                               SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_exit_group };
    install_filter(own, sizeof own / sizeof *own, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick }, NULL);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, work, &progress[i]);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
    audit();
    announce_ready();
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (*line == 'a')
            audit();
        else if (*line == 'm')
            mark_many(strtol(line + strlen("mark"), NULL, 10));
        else
            confine();
        puts("ok");
        fflush(stdout);
    }
    _exit(0);
}
