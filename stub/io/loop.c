#include "stub/io/loop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"

enum {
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

    /* Shared with the threads that post. */
    pthread_mutex_t lock;
    struct loop_task *tasks;
    atomic_bool has_tasks, is_asleep;
    struct loop_watch bell; /* An eventfd, which is written only to a loop that sleeps. */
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

static void read_bell(struct loop_watch *watch, short revents UNUSED)
{
    eventfd_t count;
    eventfd_read(watch->fd, &count);
}

static void add_own_watch(struct loop *loop, struct loop_watch *watch, int fd,
                          void (*ready)(struct loop_watch *, short))
{
    if (fd < 0) {
        log_error(error_system(errno, "cannot make an event loop"));
        exit(EXIT_FAILURE);
    }
    *watch = (struct loop_watch){ .fd = fd, .events = POLLIN, .ready = ready };
    loop_add_watch(loop, watch);
}

struct loop *loop_new(void)
{
    struct loop *loop = NEW(struct loop);
    loop->polled = ARRAY_OF(struct pollfd);
    pthread_mutex_init(&loop->lock, NULL);
    sigemptyset(&loop->signal_set);
    add_own_watch(loop, &loop->signal_watch,
                  signalfd(-1, &loop->signal_set, SFD_NONBLOCK | SFD_CLOEXEC), read_signals);
    add_own_watch(loop, &loop->bell, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), read_bell);
    return loop;
}

void loop_free(struct loop *loop)
{
    close(loop->signal_watch.fd);
    close(loop->bell.fd);
    pthread_mutex_destroy(&loop->lock);
    array_free(&loop->polled);
    free(loop);
}

void loop_post(struct loop *loop, struct loop_task *task)
{
    pthread_mutex_lock(&loop->lock);
    DL_APPEND(loop->tasks, task);
    loop->has_tasks = true;
    pthread_mutex_unlock(&loop->lock);
    if (loop->is_asleep)
        eventfd_write(loop->bell.fd, 1);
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

/* The loop stays awake while events follow each other closely. Where they do not, or others need
 * this processor, it seldom tries. */
static int spin_until_ready(struct loop *loop)
{
    if (loop->waits_before_spin > 0) {
        loop->waits_before_spin--;
        return 0;
    }
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + LOOP_SPIN_NS;
    for (bool has_spun = false; clock_ns(CLOCK_MONOTONIC) < end_ns; has_spun = true) {
        int ready = loop->has_tasks && has_spun ? 0 : poll_watches(loop, &(struct timespec){ 0 });
        if (ready != 0 || loop->has_tasks) {
            loop->spin_backoff /= has_spun ? 2 : 1;
            return ready;
        }
        sched_yield();
    }
    loop->waits_before_spin = loop->spin_backoff;
    loop->spin_backoff = MIN(2 * loop->spin_backoff + 1, MAX_SPIN_BACKOFF);
    return 0;
}

static int wait_for_watches(struct loop *loop)
{
    uint64_t deadline_ns = loop->timers ? loop->timers->deadline_ns : UINT64_MAX;
    bool may_wait = deadline_ns > clock_ns(CLOCK_MONOTONIC) && !loop->has_tasks;
    int ready = may_wait ? spin_until_ready(loop) : 0;
    if (ready != 0 || (may_wait && loop->has_tasks))
        return ready;
    loop->is_asleep = true;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t delay = loop->has_tasks ? 0 : MAX(deadline_ns, now) - now;
    struct timespec timeout = { (time_t)(delay / NS_PER_S), (long)(delay % NS_PER_S) };
    ready = poll_watches(loop, loop->timers || delay == 0 ? &timeout : NULL);
    loop->is_asleep = false;
    return ready;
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
        if (timer->expired)
            timer->expired(timer);
    }
}

static void run_tasks(struct loop *loop)
{
    if (!loop->has_tasks)
        return;
    pthread_mutex_lock(&loop->lock);
    struct loop_task *tasks = TAKE(loop->tasks), *task, *next;
    loop->has_tasks = false;
    pthread_mutex_unlock(&loop->lock);
    DL_FOREACH_SAFE(tasks, task, next)
        task->run(task);
}

void loop_turn(struct loop *loop)
{
    sleep_until_ready(loop);
    while (run_a_watch(loop))
        continue;
    run_tasks(loop);
    run_timers(loop);
}
