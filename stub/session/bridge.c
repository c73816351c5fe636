#include "stub/session/bridge.h"

#include "base/clock.h"

static struct error *error_closed(void)
{
    return error_new(ERROR_CANCELLED, "dwstub is ending");
}

void bridge_finish(struct bridge *bridge, struct error *error)
{
    bridge->call = CALL_NONE;
    bridge->abandon = NULL;
    bridge->error = error;
    sem_post(&bridge->finished);
}

static void run_call(struct loop_task *task)
{
    struct bridge *bridge = CONTAINER_OF(task, struct bridge, task);
    bridge->call = CALL_RUNNING;
    struct error *error = bridge->is_closed && !bridge->is_last
                              ? error_closed()
                              : bridge->function(bridge, bridge->argument);
    if (error || bridge->call == CALL_RUNNING)
        bridge_finish(bridge, error);
}

void bridge_init(struct bridge *bridge, struct loop *loop)
{
    *bridge = (struct bridge){ worker_new(), loop, .task.run = run_call };
    sem_init(&bridge->finished, 0, 0);
}

static void await_finish(struct bridge *bridge)
{
    for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + LOOP_SPIN_NS;
         clock_ns(CLOCK_MONOTONIC) < end_ns; sched_yield()) {
        if (sem_trywait(&bridge->finished) == 0)
            return;
    }
    while (sem_wait(&bridge->finished) != 0)
        continue;
}

struct error *bridge_call(struct bridge *bridge, bridge_function *function, void *argument)
{
    slow_work_assert_allowed();
    if (bridge->start_loop)
        TRY(bridge->start_loop());
    bridge->function = function;
    bridge->argument = argument;
    loop_post(bridge->loop, &bridge->task);
    await_finish(bridge);
    return TAKE(bridge->error);
}

/* The closing itself ends whatever call is in hand. */
struct error *bridge_call_last(struct bridge *bridge, bridge_function *function, void *argument)
{
    bridge->is_last = true;
    struct error *error = bridge_call(bridge, function, argument);
    if (error && error->kind == ERROR_CANCELLED) {
        error_free(error);
        error = bridge_call(bridge, function, argument);
    }
    bridge->is_last = false;
    return error;
}

static void finish_operation(struct operation *operation, struct process *process UNUSED,
                             struct error *error)
{
    bridge_finish(bridge_of(operation), error);
}

struct operation *bridge_defer(struct bridge *bridge,
                               void (*done)(struct operation *, struct process *, struct error *))
{
    bridge->call = CALL_DEFERRED;
    bridge->operation.done = done ?: finish_operation;
    return &bridge->operation;
}

void bridge_close(struct bridge *bridge)
{
    bridge->is_closed = true;
    worker_cancel(bridge->worker);
    control_end_processes(bridge->control);
    if (bridge->abandon)
        bridge->abandon(bridge);
    if (bridge->call == CALL_DEFERRED) /* Run control has dropped its operation. */
        bridge_finish(bridge, error_closed());
}
