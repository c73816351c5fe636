/* Slow work (base/slow.h) in independent pieces, on every processor. */
#pragma once

#include <stddef.h>

struct parallel_work {
    size_t piece_count;
    size_t worker_count; /* At most this many threads, of which the caller's is worker 0. */

    /* Each worker gets its pieces in rising order. slow_work_cancelled works in all of them. */
    void (*run)(void *context, size_t worker, size_t piece);
    void *context;
};

/* How many workers can run at once. */
size_t parallel_worker_limit(void);

/* Returns when every piece has been run, or else the work has been cancelled. */
void parallel_run(struct parallel_work work);
