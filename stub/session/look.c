#include "stub/session/look.h"

#include "base/clock.h"
#include "stub/session/loop_thread.h"
#include "stub/snapshot/census.h"
#include "stub/snapshot/take.h"

struct look {
    struct program *program;
    pid_t only_tid;
    enum hold hold;
    uint64_t image_id; /* Of what has been copied so far; 0 for nothing. */
    UT_array awaited;  /* pid_t: threads that have yet to be copied */
};

static bool has_escorted_threads(const struct process *process)
{
    FOR_EACH_THREAD(thread, process)
    {
        if (thread->state == THREAD_ESCORTED)
            return true;
    }
    return false;
}

static bool is_kept_stopped_by_client(const struct program *program, const struct process *process)
{
    FOR_EACH_THREAD(thread, process)
    {
        if (thread->resume.intent != INTENT_STOP)
            return false;
    }
    return program_is_traced(program);
}

/* A thread that was left asleep can wake, and even exec, before all are copied. */
static bool copy_threads(struct look *look, struct process *process)
{
    struct program *program = look->program;
    if (look->image_id != process->image_id) {
        look->image_id = process->image_id;
        bool is_held =
            look->hold == HOLD_AWAKE || (look->hold == HOLD_ALL && !has_escorted_threads(process));
        snapshot_begin(&program->snapshot, process, is_held || !program->paused_at_ns);
        utarray_clear(&look->awaited);
        FOR_EACH_THREAD(thread, process)
        {
            if (!look->only_tid || thread->tid == look->only_tid)
                utarray_push_back(&look->awaited, &thread->tid);
        }
    }
    snapshot_add_threads(&program->snapshot, process, &look->awaited);
    return utarray_len(&look->awaited) == 0;
}

/* True if it has begun a detach. */
static bool let_run(struct program *program, struct operation *operation)
{
    struct bridge *bridge = program->session->bridge;
    loop_stop_timer(bridge->loop, &program->hold_timer);
    pause_end(&program->hold);
    struct process *process = control_find_process(bridge->control, program->pid);
    bool detaches = process && program->state == PROGRAM_UNTRACED;
    if (detaches)
        process_detach(process, operation);
    return detaches;
}

/* The worker may be waiting for a file, or for the reader of its output. */
static void on_hold_over(struct loop_timer *timer)
{
    let_run(CONTAINER_OF(timer, struct program, hold_timer), NULL);
}

/* Ends the call in hand. */
static struct error *end_hold(struct bridge *bridge, void *argument)
{
    struct program *program = argument;
    struct operation *operation = bridge_defer(bridge, NULL);
    bool detaches = let_run(program, operation);
    program->resumed_at_ns = clock_ns(CLOCK_MONOTONIC);
    if (!detaches)
        bridge_finish(bridge, NULL);
    return NULL;
}

/* `process` is NULL once it has gone. */
static struct error *advance(struct bridge *bridge, struct process *process)
{
    struct look *look = bridge->argument;
    struct program *program = look->program;
    if (!process)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", program->pid);
    if (program_is_traced(program))
        TRY(program_find_process(program, &process));
    if (process_is_settled(process) && copy_threads(look, process)) {
        if (!look->hold)
            return end_hold(bridge, program);
        program->hold_timer.expired = on_hold_over;
        if (program->max_hold_ns && program->state == PROGRAM_UNTRACED)
            loop_start_timer(bridge->loop, &program->hold_timer, program->max_hold_ns);
        bridge_finish(bridge, NULL);
    } else if (program->hold.process) {
        pause_renew(&program->hold);
    } else {
        process_pause(process, &program->hold);
    }
    return NULL;
}

static void on_stopped(struct operation *operation, struct process *process, struct error *error)
{
    error = error ?: advance(bridge_of(operation), process);
    if (error)
        bridge_finish(bridge_of(operation), error);
}

static void on_paused(struct pause *pause)
{
    struct bridge *bridge = CONTAINER_OF(pause, struct program, hold)->session->bridge;
    on_stopped(&bridge->operation, pause->process, NULL);
}

static struct error *begin(struct bridge *bridge, void *argument)
{
    const struct look *look = argument;
    struct program *program = look->program;
    struct operation *operation = bridge_defer(bridge, on_stopped);
    program->hold.ready = on_paused;
    program->paused_at_ns = clock_ns(CLOCK_MONOTONIC);
    program->resumed_at_ns = 0;
    if (program->state == PROGRAM_UNTRACED) {
        bridge->control->only_looks = true;
        bridge->control->spares_sleepers = look->hold != HOLD_ALL;
        return control_attach(bridge->control, program->pid, operation);
    }
    struct process *process;
    TRY(program_find_process(program, &process));
    if (is_kept_stopped_by_client(program, process))
        program->paused_at_ns = 0;
    process_pause(process, &program->hold);
    return NULL;
}

void program_end_hold(struct program *program)
{
    if (program->hold.ready && !program->resumed_at_ns)
        error_free(bridge_call(program->session->bridge, end_hold, program));
    if (program->state == PROGRAM_UNTRACED && !program->is_one_of_many)
        loop_thread_rest();
}

struct error *program_look(struct program *program, pid_t only_tid, enum hold hold)
{
    if (program->core)
        return NULL;
    program_end_hold(program);
    CLEANUP(census_free) struct census census = { 0 };
    census_take(&census, program->pid, only_tid);
    struct look look = { program, only_tid, hold, .awaited = ARRAY_OF(pid_t) };
    struct error *error = bridge_call(program->session->bridge, begin, &look);
    array_free(&look.awaited);
    if (error || !hold)
        program_end_hold(program);
    TRY(error);
    census_describe(&census, &program->snapshot);
    program_match_modules(program);
    return NULL;
}

void program_let_go(struct program *program)
{
    program_end_hold(program);
    if (!program->core)
        snapshot_clear(&program->snapshot);
}

bool program_pause_ns(const struct program *program, uint64_t *pause_ns)
{
    *pause_ns = (program->resumed_at_ns ?: clock_ns(CLOCK_MONOTONIC)) - program->paused_at_ns;
    return program->paused_at_ns;
}

bool program_hold_is_over(const struct program *program)
{
    uint64_t pause_ns;
    return program->max_hold_ns && !program->resumed_at_ns &&
           program_pause_ns(program, &pause_ns) && pause_ns >= program->max_hold_ns;
}
