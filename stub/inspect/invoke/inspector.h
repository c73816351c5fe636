/* Runs commands against processes under run control, as `monitor` does. A process is stopped only
 * to be copied; the command then runs on the worker thread, so that the loop never waits for debug
 * information. What has been read of one program's files is kept for the next command. */
#pragma once

#include "stub/control/control.h"
#include "stub/inspect/invoke/command.h"
#include "stub/io/worker.h"

struct inspector;

/* `worker` must be freed before the inspector. */
struct inspector *inspector_new(struct worker *worker);

/* Accepts NULL. */
void inspector_free(struct inspector *inspector);

struct inspection_request {
    struct process *process;
    pid_t default_tid;
    const struct entry_log *entry_log; /* Copied with the process. May be NULL. */

    /* Called on a later turn of the loop, with the command's output in the invocation. It takes
     * over `error`. */
    void (*done)(void *context, struct invocation *invocation, struct error *error);
    void *context;
};

/* Takes over `invocation`, which has been parsed and came from malloc. */
struct inspection *inspection_start(struct inspector *inspector, struct invocation *invocation,
                                    const struct inspection_request *request);

/* Lets the process go at once; `done` will not be called. Only before it has been. */
void inspection_abandon(struct inspection *inspection);
