/* A loop on which slow work (base/slow.h) may be done, and cancelled. Give it work by loop_post. */
#pragma once

#include <pthread.h>

#include "base/crash.h"
#include "base/slow.h"
#include "stub/io/loop.h"

/* Work that another thread can cancel without touching the worker's other work. Zero it first. */
struct worker_piece {
    atomic_bool is_cancelled;
};

struct worker {
    struct loop *loop;
    struct slow_work work; /* Its own thread may set `local_only`. */

    enum {
        WORKER_WITHOUT_THREAD,
        WORKER_ON_OWN_THREAD,
        WORKER_ON_CALLER,
    } home;
    pthread_t thread;
    atomic_uint cancellations;
    pthread_mutex_t piece_lock;
    const struct worker_piece *piece; /* In hand, or NULL. */
    struct loop_task stop;
    bool has_stopped;
    char crash_stack[CRASH_STACK_SIZE];
};

/* Nothing runs on it until one of the next two has been called. */
struct worker *worker_new(void);

/* Gives it a thread that takes no signals, unless it has one. */
MUST_USE struct error *worker_start(struct worker *worker);

/* Makes the calling thread the worker. It runs what is posted by worker_turn. */
void worker_adopt(struct worker *worker);
void worker_turn(struct worker *worker);

/* Cuts short the work in hand, and all that has been posted so far. For any thread. */
void worker_cancel(struct worker *worker);

/* What the worker does between these two calls is the piece. The second gives ERROR_CANCELLED if
 * that was cut short, and does nothing outside a piece. */
void worker_begin_piece(struct worker *worker, const struct worker_piece *piece);
MUST_USE struct error *worker_end_piece(struct worker *worker);

/* For any thread, before the piece or during it. */
void worker_cancel_piece(struct worker *worker, struct worker_piece *piece);

/* Waits until all that has been posted has run. Accepts NULL. */
void worker_free(struct worker *worker);
