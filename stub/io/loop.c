#include "stub/io/loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"

enum {
    SPIN_NS = 100 * 1000,
    MAX_SPIN_BACKOFF = 1024,
};

struct loop {
    struct loop_watch *watches;
    struct loop_timer *timers; /* Soonest first. */
    struct loop_signal *signals;
    struct loop_watch signal_watch;
    sigset_t signal_set;
    UT_array polled; /* struct pollfd, one for each watch */
    unsigned spin_backoff, waits_before_spin;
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

static int poll_watches(struct loop *loop, const struct timespec *timeout)
{
    return ppoll(utarray_front(&loop->polled), utarray_len(&loop->polled), timeout, NULL);
}

/* To wake a sleeping processor can take longer than all the work of a hit or a packet, above all in
 * a virtual machine. So the loop stays awake while events follow each other closely. Where they do
 * not, or their sender needs this very processor, it seldom tries. */
static int spin_until_ready(struct loop *loop)
{
    if (loop->waits_before_spin > 0) {
        loop->waits_before_spin--;
        return 0;
    }
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + SPIN_NS;
    for (bool has_spun = false; clock_ns(CLOCK_MONOTONIC) < end_ns; has_spun = true) {
        int ready = poll_watches(loop, &(struct timespec){ 0 });
        if (ready != 0) {
            loop->spin_backoff /= has_spun ? 2 : 1;
            return ready;
        }
    }
    loop->waits_before_spin = loop->spin_backoff;
    loop->spin_backoff = MIN(2 * loop->spin_backoff + 1, MAX_SPIN_BACKOFF);
    return 0;
}

static int wait_for_watches(struct loop *loop)
{
    uint64_t deadline_ns = loop->timers ? loop->timers->deadline_ns : UINT64_MAX;
    int ready = deadline_ns > clock_ns(CLOCK_MONOTONIC) ? spin_until_ready(loop) : 0;
    if (ready != 0)
        return ready;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t delay = MAX(deadline_ns, now) - now;
    struct timespec timeout = { (time_t)(delay / NS_PER_S), (long)(delay % NS_PER_S) };
    return poll_watches(loop, loop->timers ? &timeout : NULL);
}

static void sleep_until_ready(struct loop *loop)
{
    struct loop_watch *watch;
    utarray_clear(&loop->polled);
    DL_FOREACH(loop->watches, watch) {
        struct pollfd entry = { .fd = watch->fd, .events = watch->events };
        utarray_push_back(&loop->polled, &entry);
    }

    int ready = wait_for_watches(loop);
    log_debug(LOG_EVENT_LOOP, "%d descriptors are ready", ready);
    if (ready <= 0)
        return;
    const struct pollfd *entry = ARRAY_AT(struct pollfd, &loop->polled, 0);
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
