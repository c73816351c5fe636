/* The turn: collect stops, advance phases, call back, report, schedule. */
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/control/internal.h"
#include "stub/control/restart.h"
#include "stub/guard/guard.h"

enum {
    DEFAULT_PATIENCE_MS = 300
};

struct completion {
    struct operation *operation;
    pid_t pid; /* The process to hand over, or 0. */
    struct error *error;
    struct pause *pause;
};

void control_wake(struct control *control)
{
    if (!loop_timer_is_running(&control->turn_timer))
        loop_start_timer(control->loop, &control->turn_timer, 0);
}

static void queue(struct control *control, struct completion completion)
{
    utarray_push_back(&control->completions, &completion);
    control_wake(control);
}

void control_complete(struct process *process, bool give_process, struct error *error)
{
    pid_t pid = give_process ? process->pid : 0;
    if (process->operation)
        queue(process->control, (struct completion){ TAKE(process->operation), pid, error, NULL });
    else
        error_free(error);
}

void control_announce_pause(struct control *control, struct pause *pause)
{
    queue(control, (struct completion){ .pause = pause });
}

void control_withdraw_pause(struct control *control, const struct pause *pause)
{
    ARRAY_EACH(struct completion, completion, &control->completions) {
        if (completion->pause == pause)
            completion->pause = NULL;
    }
}

void control_replace_operation(struct control *control, const struct operation *operation,
                               struct operation *heir)
{
    for (struct process *process = control->processes; process; process = process->next) {
        if (process->operation == operation)
            process->operation = heir;
    }
    ARRAY_EACH(struct completion, completion, &control->completions) {
        if (completion->operation == operation)
            completion->operation = heir;
    }
}

void control_forget_operation(struct control *control, const struct operation *operation)
{
    control_replace_operation(control, operation, NULL);
}

static void finish_operation(struct control *control, struct completion completion)
{
    struct process *process = control_find_process(control, completion.pid);
    if (completion.pid && !process)
        completion.error = error_new(ERROR_NOT_FOUND, "process %d has exited", completion.pid);
    completion.operation->done(completion.operation, process, completion.error);
}

static void run_completions(struct control *control)
{
    while (utarray_len(&control->completions) > 0) {
        struct completion completion = *ARRAY_AT(struct completion, &control->completions, 0);
        utarray_erase(&control->completions, 0, 1);
        if (completion.operation) {
            finish_operation(control, completion);
        } else if (completion.pause) {
            completion.pause->control = NULL;
            completion.pause->ready(completion.pause);
        } else {
            error_free(completion.error);
        }
    }
}

static void advance_traced(struct process *process)
{
    process_announce_pauses(process, false);
    if (process->outlives_dwstub && !process->journal_entry) {
        process_journal(process);
        process_changed(process);
    }
    if (process->hidden)
        advance_hidden(process);
}

/* Each may free its own process, and no other. */
static void advance_phases(struct control *control)
{
    static void (*const advance[])(struct process *) = {
        [PHASE_LAUNCHING] = advance_launch, [PHASE_ATTACHING] = advance_attach,
        [PHASE_TRACED] = advance_traced,    [PHASE_DETACHING] = advance_detach,
        [PHASE_ESCORTING] = advance_escort, [PHASE_KILLING] = advance_kill,
    };
    struct process *process, *next;
    DL_FOREACH_SAFE(control->processes, process, next)
        advance[process->phase](process);
}

void control_settle(struct control *control)
{
    control_wake(control);
    if (control->collecting)
        return;
    advance_phases(control);
    report_prepare(control);
    schedule(control);
}

static void turn(struct control *control)
{
    loop_stop_timer(control->loop, &control->turn_timer);
    collect(control);
    advance_phases(control);
    run_completions(control);
    if (report_prepare(control) && control->client) {
        control->client->events_ready(control->client);
        report_prepare(control);
    }
    schedule(control);
}

static void on_child_signal(struct loop_signal *signal)
{
    turn(CONTAINER_OF(signal, struct control, child_signal));
}

static void on_wake(struct loop_timer *timer)
{
    turn(CONTAINER_OF(timer, struct control, turn_timer));
}

static void on_escort_due(struct loop_timer *timer)
{
    turn(CONTAINER_OF(timer, struct control, escort_timer));
}

/* Each process takes a descriptor, and a client keeps every library of the target open. */
static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct control *control_new(struct loop *loop)
{
    struct control *control = NEW(struct control);
    *control = (struct control){
        .policy = POLICY_UNATTENDED,
        .patience_ns = DEFAULT_PATIENCE_MS * NS_PER_MS,
        .loop = loop,
        .exits = ARRAY_OF(struct event),
        .detached_children = ARRAY_OF(pid_t),
        .completions = ARRAY_OF(struct completion),
        .child_signal = { .number = SIGCHLD, .received = on_child_signal },
        .turn_timer = { .expired = on_wake },
        .stall_timer = { .expired = schedule_find_stalls },
        .restart_timer = { .expired = restarts_check_deadlines },
        .escort_timer = { .expired = on_escort_due },
    };
    journal_get()->tracer = gettid();
    spawn_remember_inheritance();
    raise_open_file_limit();
    signal(SIGCHLD, SIG_DFL); /* Ignored, it would not be sent. */
    loop_add_signal(loop, &control->child_signal);
    return control;
}

/* Starts ending whatever is not ending yet; false once there is nothing to wait for. */
static bool end_processes(struct control *control)
{
    bool waiting = false;
    for (struct process *process = control->processes; process; process = process->next) {
        process->operation = NULL;
        if (!process_is_ending(process)) {
            if (process->outlives_dwstub || process->hidden)
                detach_begin(process);
            else
                kill_begin(process);
        }
        waiting |= !process_is_let_go(process);
    }
    return waiting;
}

static void drop_completions(struct control *control)
{
    ARRAY_EACH(struct completion, completion, &control->completions) {
        error_free(completion->error);
        if (completion->pause)
            completion->pause->control = NULL;
    }
    array_free(&control->completions);
}

void control_end_processes(struct control *control)
{
    control->client = NULL;
    control->policy.events = 0;
    drop_completions(control);
    control_wake(control);
    while (end_processes(control))
        loop_turn(control->loop);
}

bool control_is_escorting(const struct control *control)
{
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->phase == PHASE_ESCORTING && !process_is_abandoned(process))
            return true;
    }
    return false;
}

static void leave_loop(struct control *control)
{
    loop_stop_timer(control->loop, &control->turn_timer);
    loop_stop_timer(control->loop, &control->stall_timer);
    loop_stop_timer(control->loop, &control->restart_timer);
    loop_stop_timer(control->loop, &control->escort_timer);
    loop_remove_signal(control->loop, &control->child_signal);
}

static void destroy(struct control *control)
{
    while (control->processes)
        process_free(control->processes);
    drop_completions(control);
    strays_free(control);
    array_free(&control->exits);
    array_free(&control->detached_children);
    leave_loop(control);
    free(control);
}

/* A control that has outlived its owner, on a loop of its own. */
static struct escort {
    struct afterwork afterwork;
    struct control *control;
} escort;

static bool run_escort(struct afterwork *afterwork UNUSED, uint64_t duration_ns)
{
    struct loop *loop = escort.control->loop;
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + duration_ns;
    while (control_is_escorting(escort.control)) {
        if (clock_ns(CLOCK_MONOTONIC) > end_ns)
            return false;
        loop_turn(loop);
    }
    destroy(TAKE(escort.control));
    loop_free(loop);
    return true;
}

void control_free(struct control *control)
{
    control_end_processes(control);
    if (!control_is_escorting(control)) {
        destroy(control);
        return;
    }
    leave_loop(control);
    control->loop = loop_new();
    loop_add_signal(control->loop, &control->child_signal);
    loop_start_timer(control->loop, &control->restart_timer, 0);
    schedule_expect_stops(control);
    control_wake(control);
    escort = (struct escort){ { run_escort }, control };
    guard_leave_afterwork(&escort.afterwork);
}

struct error *control_check_writable(const struct control *control, const char *action)
{
    if (control->read_only)
        return error_new(ERROR_DENIED, "cannot %s: dwstub was started with --read-only", action);
    return NULL;
}
