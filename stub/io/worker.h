/* One thread for slow work, such as reading debug information, so that the loop never waits for it.
 * Jobs run one at a time, in the order given. Call these functions on the loop's thread. */
#pragma once

#include "stub/io/loop.h"

struct worker;

/* Embedded in its owner, which must live until `done` is called. */
struct job {
    void (*run)(struct job *job);  /* On the worker thread, which takes no signals. */
    void (*done)(struct job *job); /* Then on the loop. It may free or resubmit the job. */
    bool cancelled;                /* Set for `done` if `run` was never called. */

    struct job *prev, *next;
};

/* The thread starts with the first job. */
struct worker *worker_new(struct loop *loop);

void worker_submit(struct worker *worker, struct job *job);

/* Waits for the job that is running, cancels the others, and calls every outstanding `done`, which
 * must submit no more. Accepts NULL. */
void worker_free(struct worker *worker);
