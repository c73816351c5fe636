#include "stub/control/control.h"

#include <sys/resource.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/control/agenda.h"
#include "stub/control/completion.h"
#include "stub/control/detach.h"
#include "stub/control/disown.h"
#include "stub/control/early.h"
#include "stub/control/remove.h"
#include "stub/control/restart.h"
#include "stub/control/schedule.h"
#include "stub/control/turn.h"
#include "stub/guard/guard.h"

enum {
    DEFAULT_PATIENCE_MS = 300
};

static void on_child_signal(struct loop_signal *signal)
{
    control_turn(CONTAINER_OF(signal, struct control, child_signal));
}

static void on_wake(struct loop_timer *timer)
{
    control_turn(CONTAINER_OF(timer, struct control, turn_timer));
}

static void on_escort_due(struct loop_timer *timer)
{
    control_turn(CONTAINER_OF(timer, struct control, escort_timer));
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
        .checks_itself = getenv("DWSTUB_SELF_CHECK"),
        .loop = loop,
        .exits = ARRAY_OF(struct event),
        .detached_children = ARRAY_OF(pid_t),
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

void control_end_processes(struct control *control)
{
    struct control_client *client = TAKE(control->client);
    control->policy.events &= EVENT_BIT(EVENT_DETACHED_EXITED);
    completions_drop(control);
    control_wake(control);
    while (end_processes(control))
        loop_turn(control->loop);
    control->client = client;
    control_wake(control);
}

bool control_is_escorting(const struct control *control)
{
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->phase == PHASE_ESCORTING && !process_is_abandoned(process))
            return true;
    }
    return false;
}

void control_review_escorts(struct control *control)
{
    for (struct process *process = control->processes; process; process = process->next)
        process_changed(process);
    control_wake(control);
}

bool control_abandon_sleepers(struct control *control)
{
    bool has_any = control->processes;
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->phase != PHASE_ESCORTING || !process_is_abandoned(process))
            return false;
    }
    for (struct process *process; (process = control->processes); process_free(process)) {
        if (process->is_our_child)
            utarray_push_back(&control->detached_children, &process->pid);
    }
    return has_any;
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
    completions_drop(control);
    early_stops_release(control);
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
    control->client = NULL;
    control_end_processes(control);
    if (!control_is_escorting(control)) {
        destroy(control);
        return;
    }
    leave_loop(control);
    control->loop = loop_new();
    loop_add_signal(control->loop, &control->child_signal);
    loop_start_timer(control->loop, &control->restart_timer, 0);
    control_expect_stops(control);
    control_wake(control);
    escort = (struct escort){ { run_escort }, control };
    guard_leave_afterwork(&escort.afterwork);
}
