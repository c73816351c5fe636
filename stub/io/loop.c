#include "stub/io/loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"

struct loop {
    struct loop_watch *watches;
    struct loop_timer *timers; /* Soonest first. */
    struct loop_signal *signals;
    struct loop_watch signal_watch;
    sigset_t signal_set;
    UT_array polled; /* struct pollfd, one for each watch */
};

static void deliver_signal(struct loop *loop, int number)
{
    struct loop_signal *signal;
    DL_SEARCH_SCALAR(loop->signals, signal, number, number);
    if (signal)
        signal->received(signal);
}

static void read_signals(struct loop_watch *watch, short revents UNUSED)
{
    struct signalfd_siginfo received[8];
    ssize_t size = read(watch->fd, received, sizeof received);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof received[0]; i++)
        deliver_signal(CONTAINER_OF(watch, struct loop, signal_watch), (int)received[i].ssi_signo);
}

struct loop *loop_new(void)
{
    struct loop *loop = NEW(struct loop);
    loop->polled = ARRAY_OF(struct pollfd);
    sigemptyset(&loop->signal_set);
    int fd = signalfd(-1, &loop->signal_set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) {
        log_error(error_system(errno, "cannot make a signalfd"));
        exit(EXIT_FAILURE);
    }
    loop->signal_watch = (struct loop_watch){ .fd = fd, .events = POLLIN, .ready = read_signals };
    loop_add_watch(loop, &loop->signal_watch);
    return loop;
}

void loop_free(struct loop *loop)
{
    close(loop->signal_watch.fd);
    array_free(&loop->polled);
    free(loop);
}

void loop_add_watch(struct loop *loop, struct loop_watch *watch)
{
    watch->revents = 0;
    DL_APPEND(loop->watches, watch);
}

void loop_remove_watch(struct loop *loop, struct loop_watch *watch)
{
    if (!watch->prev)
        return;
    DL_DELETE(loop->watches, watch);
    watch->prev = watch->next = NULL;
}

static int compare_deadlines(const struct loop_timer *a, const struct loop_timer *b)
{
    return a->deadline_ns > b->deadline_ns ? 1 : -1;
}

void loop_start_timer(struct loop *loop, struct loop_timer *timer, uint64_t delay_ns)
{
    loop_stop_timer(loop, timer);
    timer->deadline_ns = clock_ns(CLOCK_MONOTONIC) + delay_ns;
    DL_INSERT_INORDER(loop->timers, timer, compare_deadlines);
}

void loop_stop_timer(struct loop *loop, struct loop_timer *timer)
{
    if (!loop_timer_is_running(timer))
        return;
    DL_DELETE(loop->timers, timer);
    timer->prev = timer->next = NULL;
}

void loop_add_signal(struct loop *loop, struct loop_signal *signal)
{
    sigaddset(&loop->signal_set, signal->number);
    pthread_sigmask(SIG_BLOCK, &loop->signal_set, NULL);
    signalfd(loop->signal_watch.fd, &loop->signal_set, 0);
    DL_PREPEND(loop->signals, signal);
}

void loop_remove_signal(struct loop *loop, struct loop_signal *signal)
{
    DL_DELETE(loop->signals, signal);
}

static void sleep_until_ready(struct loop *loop)
{
    struct loop_watch *watch;
    utarray_clear(&loop->polled);
    DL_FOREACH(loop->watches, watch) {
        struct pollfd entry = { .fd = watch->fd, .events = watch->events };
        utarray_push_back(&loop->polled, &entry);
    }

    struct timespec timeout = { 0 };
    if (loop->timers) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        uint64_t delay = MAX(loop->timers->deadline_ns, now) - now;
        timeout = (struct timespec){ (time_t)(delay / NS_PER_S), (long)(delay % NS_PER_S) };
    }
    struct pollfd *entry = ARRAY_AT(struct pollfd, &loop->polled, 0);
    int ready = ppoll(entry, utarray_len(&loop->polled), loop->timers ? &timeout : NULL, NULL);
    log_debug(LOG_EVENT_LOOP, "%d descriptors are ready", ready);
    if (ready <= 0)
        return;
    DL_FOREACH(loop->watches, watch)
        watch->revents = entry++->revents;
}

/* Searches from the start each time, because a callback may change the list. */
static bool run_a_watch(struct loop *loop)
{
    struct loop_watch *watch = loop->watches;
    while (watch && !watch->revents)
        watch = watch->next;
    if (!watch)
        return false;
    short revents = watch->revents;
    watch->revents = 0;
    watch->ready(watch, revents);
    return true;
}

/* A timer that a callback restarts waits for the next turn, so none can starve the watches. */
static void run_timers(struct loop *loop)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    while (loop->timers && loop->timers->deadline_ns <= now) {
        struct loop_timer *timer = loop->timers;
        loop_stop_timer(loop, timer);
        timer->expired(timer);
    }
}

void loop_turn(struct loop *loop)
{
    sleep_until_ready(loop);
    while (run_a_watch(loop))
        continue;
    run_timers(loop);
}
