/* dwstub's two threads, and the calls between them.
 *
 * The *loop* runs run control and the links to clients, and never waits. The *worker* reads debug
 * information and runs all the rest of stub/session. Only the worker ever waits for the other: the
 * loop tells it things by posting tasks. */
#pragma once

#include <semaphore.h>

#include "stub/control/control.h"
#include "stub/io/worker.h"

struct bridge;

/* Runs on the loop while the worker waits, so it may use the data of both. */
typedef struct error *bridge_function(struct bridge *bridge, void *argument);

struct bridge {
    struct worker *worker;
    struct loop *loop;
    atomic_bool is_closed;

    /* Called by the worker before each call, where the loop may have no thread yet. */
    struct error *(*start_loop)(void);

    /* The loop's. */
    struct control *control;
    void *argument; /* Of the call in hand. */
    struct operation operation;
    void (*abandon)(struct bridge *bridge); /* For a deferred call to set, if it must be told. */

    /* A thread that runs a function while the worker waits for it (call_run.h). It passes hooks
     * unseen, and its next event comes here. */
    struct {
        pid_t tid;
        struct event event;
    } borrowed;

    /* The call in hand. */
    struct loop_task task;
    bridge_function *function;
    bool is_last;
    enum {
        CALL_NONE,
        CALL_RUNNING,
        CALL_DEFERRED,
    } call;
    struct error *error;
    sem_t finished;
};

/* With a worker that has no thread yet. */
void bridge_init(struct bridge *bridge, struct loop *loop);

/* For the worker. The result is the function's, or else that of bridge_finish. */
MUST_USE struct error *bridge_call(struct bridge *bridge, bridge_function *function,
                                   void *argument);

/* The same for tidying up, which is done even once the bridge is closed. */
MUST_USE struct error *bridge_call_last(struct bridge *bridge, bridge_function *function,
                                        void *argument);

/* For a function whose call goes on after it has returned without an error. Gives an operation for
 * run control, with `done` as its callback; the default ends the call. */
struct operation *bridge_defer(struct bridge *bridge,
                               void (*done)(struct operation *, struct process *, struct error *));

/* Ends a deferred call. It takes over `error`. */
void bridge_finish(struct bridge *bridge, struct error *error);

static inline struct bridge *bridge_of(struct operation *operation)
{
    return CONTAINER_OF(operation, struct bridge, operation);
}

/* On the loop's thread, but not from a callback: cancels the worker's work, ends every process as
 * control_end_processes does, and makes every call fail from then on. */
void bridge_close(struct bridge *bridge);
