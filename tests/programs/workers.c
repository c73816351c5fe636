/* Threads that call work() without pause, and a main thread that obeys lines on stdin.
 *
 *   usage: workers BUSY-THREADS [births] [signals]
 *
 * "births" starts and joins short threads all the time, and "signals" sends numbered real-time
 * signals all the time. The line "check" waits until every thread has made progress, then prints
 * "fine", or what was lost. At the end of its input it exits with status 7. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ready.h"
#include "syscall_site.h"

enum {
    MAX_THREADS = 64,
    SIGNALS_IN_FLIGHT = 4,
    SIGNALS_IN_A_BURST = 16,
};

volatile long watched;
static atomic_long progress[MAX_THREADS];
static atomic_int signals_sent, signals_seen, signals_wrong;

__attribute__((noinline)) void work(atomic_long *counter)
{
    ++*counter;
    watched = 1;
}

static void *spin(void *counter)
{
    for (;;) {
        work(counter);
        raw_syscall(0, 0, 0, SYS_getpid);
        sched_yield();
    }
    return NULL;
}

static void *live_briefly(void *counter)
{
    work(counter);
    return NULL;
}

static void *give_births(void *counter)
{
    for (;;) {
        pthread_t child;
        if (pthread_create(&child, NULL, live_briefly, counter) == 0)
            pthread_join(child, NULL);
    }
    return NULL;
}

/* One thread takes them all, so they must come in order, each once and with its value. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != signals_seen)
        signals_wrong++;
    signals_seen++;
}

static void send_burst(pthread_t receiver)
{
    for (int end = signals_sent + SIGNALS_IN_A_BURST; signals_sent < end;) {
        if (signals_sent - signals_seen < SIGNALS_IN_FLIGHT &&
            pthread_sigqueue(receiver, SIGRTMIN, (union sigval){ signals_sent }) == 0)
            signals_sent++;
        else
            sched_yield();
    }
}

/* On one processor, a traced receiver that always had a signal pending would do nothing else. */
static void *send_signals(void *receiver)
{
    for (;;) {
        long before = progress[0];
        send_burst(*(pthread_t *)receiver);
        while (progress[0] == before)
            sched_yield();
    }
    return NULL;
}

static void check(int count, int with_signals)
{
    for (int i = 0; i < count; i++) {
        for (long before = progress[i]; progress[i] < before + 2;)
            sched_yield();
    }
    for (int sent = signals_sent; with_signals && signals_seen <= sent && !signals_wrong;)
        sched_yield();
    printf(signals_wrong ? "%d signals were wrong\n" : "fine\n", signals_wrong);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS], sender;
    int count = (int)strtol(argv[1], NULL, 10), with_signals = 0;
    sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO },
              NULL);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, spin, &progress[i]);
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "births") == 0) {
            pthread_create(&threads[count], NULL, give_births, &progress[count]);
            count++;
        } else {
            with_signals = pthread_create(&sender, NULL, send_signals, &threads[0]) == 0;
        }
    }
    announce_ready();
    for (char line[64]; fgets(line, sizeof line, stdin);)
        check(count, with_signals);
    return 7;
}
