/* The event loop. One thread runs it, and every callback runs on that thread. Watches and timers
 * are embedded in their owners, which find themselves with CONTAINER_OF. A callback may add or
 * remove any watch or timer, its own included. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

struct loop;

struct loop_watch {
    int fd;
    short events; /* POLLIN and POLLOUT; may be changed at any time. */
    void (*ready)(struct loop_watch *watch, short revents);

    struct loop_watch *prev, *next;
    short revents;
};

struct loop_timer {
    void (*expired)(struct loop_timer *timer); /* NULL only ends the turn. */

    struct loop_timer *prev, *next;
    uint64_t deadline_ns;
};

struct loop_signal {
    int number;
    void (*received)(struct loop_signal *signal);

    struct loop_signal *prev, *next;
};

/* Work that any thread may hand to a loop. */
struct loop_task {
    void (*run)(struct loop_task *task); /* It may free the task, or post it again. */

    struct loop_task *prev, *next;
};

enum {
    /* How long a thread stays awake for something that is expected at once. To wake a sleeping
     * processor can take longer than all the work of a hit or a packet. */
    LOOP_SPIN_NS = 100 * 1000,
};

struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* The one function that other threads may call. Tasks run in the order of their posting. */
void loop_post(struct loop *loop, struct loop_task *task);

void loop_add_watch(struct loop *loop, struct loop_watch *watch);

/* Does nothing for a watch that is not in the loop. */
void loop_remove_watch(struct loop *loop, struct loop_watch *watch);

/* Expires once, after `delay_ns`; with 0, before the loop next sleeps. Restarts a running one. */
void loop_start_timer(struct loop *loop, struct loop_timer *timer, uint64_t delay_ns);
void loop_stop_timer(struct loop *loop, struct loop_timer *timer);

static inline bool loop_timer_is_running(const struct loop_timer *timer)
{
    return timer->prev;
}

/* Blocks the signal in this thread and receives it through the loop instead. It stays blocked
 * after removal, so that a late one cannot cut a clean-up short. */
void loop_add_signal(struct loop *loop, struct loop_signal *signal);
void loop_remove_signal(struct loop *loop, struct loop_signal *signal);

/* Sleeps until something is ready and runs its callbacks. Never call it from a callback. */
void loop_turn(struct loop *loop);
