/* How a process leaves control: by a detach or by a kill. Every way of ending comes through here.
 */
#include "base/clock.h"
#include "stub/control/call.h"
#include "stub/control/detour.h"
#include "stub/control/edit.h"
#include "stub/control/internal.h"
#include "stub/control/sleep.h"

#define ESCORT_PERIOD_NS (50 * NS_PER_MS)

/* Whether a process that is staying runs in the same memory, and so needs the traps. */
static bool shares_with_staying(const struct process *process)
{
    for (const struct process *other = process->control->processes; other; other = other->next) {
        if (other != process && other->space == process->space && !other->hidden &&
            other->phase == PHASE_TRACED)
            return true;
    }
    return false;
}

/* A signal that was reported waits for the client's word, which will not come now. */
static void keep_signals(struct thread *thread)
{
    const struct event *last = &thread->last_event;
    uint64_t dropped = thread->process->control->policy.dropped_signals;
    if (last->kind == EVENT_SIGNAL && !(dropped & SIGNAL_BIT(last->signal)))
        signals_add(thread, last->signal);
    thread->last_event = (struct event){ 0 };
    thread_drop_event(thread);
}

static void leave_client(struct process *process)
{
    process_announce_pauses(process, true);
    breakpoints_clear(process, false);
    process->catches_syscalls = false;
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        thread_lose_client(thread);
        keep_signals(thread);
        thread_observe_steps(thread, NULL);
        thread->unannounced = false;
        thread_set_intent(thread, INTENT_CONTINUE);
    }
    control_wake(process->control);
}

void detach_begin(struct process *process)
{
    process->phase = PHASE_DETACHING;
    leave_client(process);
    if (!shares_with_staying(process))
        breakpoints_clear(process, true);
    if (process->space->lifts > 0) /* Only one that is asleep now cannot have met a trap. */
        sleepers_look_again(process);
}

/* Untraced, it would die on the traps that the other process keeps. */
void process_disown(struct process *process)
{
    if (!shares_with_staying(process)) {
        detach_begin(process);
        return;
    }
    process->hidden = process->outlives_dwstub = true;
    process_journal(process);
    leave_client(process);
    control_complete(process, false, NULL);
}

void process_detach(struct process *process, struct operation *operation)
{
    process->operation = operation;
    process_disown(process);
    control_settle(process->control);
}

void advance_hidden(struct process *process)
{
    if (!shares_with_staying(process))
        detach_begin(process);
}

bool thread_has_errand(const struct thread *thread)
{
    return thread_is_in_call(thread) || restart_need(thread) != RESTART_NEEDS_NOTHING ||
           thread->process->space->keeps_traps;
}

static void release_thread(struct thread *thread)
{
    struct process *process = thread->process;
    if (thread->state == THREAD_STOPPED) {
        watch_disable(thread);
        ptrace_resume(thread->tid, RESUME_DETACH, signals_deliver(thread));
    }
    if (thread->tid == process->pid && process->is_our_child) {
        utarray_push_back(&process->control->detached_children, &process->pid);
        process->is_our_child = false;
    }
    thread_free(thread);
}

static bool can_be_released(struct thread *thread)
{
    if (thread->state != THREAD_STOPPED)
        return thread->state == THREAD_EXITING || thread->state == THREAD_ESCORTED;
    edit_repair(thread);
    keep_signals(thread);
    restart_prepare(thread);
    return !thread_has_errand(thread);
}

/* The leader is first in the list and goes last: once it runs, it may exec or end the process. */
static void release_threads(struct process *process)
{
    for (struct thread *thread = process->threads ? process->threads->prev : NULL; thread;) {
        struct thread *older = thread == process->threads ? NULL : thread->prev;
        if (can_be_released(thread))
            release_thread(thread);
        thread = older;
    }
}

/* A thread can stall in a page fault of the copied instruction. */
static bool may_be_in_detour(const struct process *process)
{
    const struct thread *thread;
    DL_SEARCH_SCALAR(process->threads, thread, pass, PASS_DETOUR);
    return thread;
}

/* False if it must be tried again, once the threads that were left asleep have stopped. */
static bool clean_space(struct process *process)
{
    struct space *space = process->space;
    space->keeps_traps = !space_lift_unowned(space);
    if (!space->keeps_traps) {
        if (!may_be_in_detour(process))
            detours_erase(space, &space->memory);
        return true;
    }
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        thread_stop_sleeper(thread);
    if (process->unsettled == 0 && !process->failure && !process->hidden)
        process->failure = error_new(ERROR_DENIED,
                                     "the kernel will not let a breakpoint be taken out of process "
                                     "%d, so it stays traced and runs on",
                                     process->pid);
    return process->unsettled == 0;
}

void advance_detach(struct process *process)
{
    bool owns_space = !shares_with_staying(process);
    if (owns_space ? !space_is_settled(process->control, process->space) : process->unsettled > 0)
        return;
    if (owns_space && !clean_space(process))
        return;
    process_release_vfork_parent(process);
    process->phase = PHASE_ESCORTING;
    process->escorted_since_ns = clock_ns(CLOCK_MONOTONIC);
    process_changed(process);
    advance_escort(process);
}

/* A thread that is stalled or asleep is let go when it next stops, or when dwstub exits. In case
 * that is not soon, one that has woken is stopped for it. */
void advance_escort(struct process *process)
{
    struct control *control = process->control;
    release_threads(process);
    if (clock_ns(CLOCK_MONOTONIC) - process->escorted_since_ns >= ESCORT_PERIOD_NS) {
        sleepers_notice_waking(process);
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            calls_check_deadlock(thread);
    }
    if (process_is_let_go(process))
        control_complete(process, false, TAKE(process->failure));
    if (!process->threads) {
        if (process->is_our_child) /* Its leader had exited. */
            utarray_push_back(&control->detached_children, &process->pid);
        process_free(process);
    } else if (!loop_timer_is_running(&control->escort_timer)) {
        loop_start_timer(control->loop, &control->escort_timer, ESCORT_PERIOD_NS);
    }
}

static bool can_be_left(const struct thread *thread)
{
    bool would_trap =
        thread->process->phase != PHASE_KILLING && (thread->debug_slots || thread->stepping);
    return thread->state == THREAD_EXITING ||
           ((thread->state == THREAD_STALLED || thread->state == THREAD_ASLEEP) && !would_trap);
}

bool process_is_let_go(const struct process *process)
{
    if (process->phase != PHASE_ESCORTING)
        return process->phase == PHASE_KILLING && process_is_abandoned(process);
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        bool is_entering = restart_need(thread) == RESTART_NEEDS_ENTRY && !thread->in_group_stop;
        if (is_entering || (!can_be_left(thread) && !thread_has_errand(thread)))
            return false;
    }
    return true;
}

bool process_is_abandoned(const struct process *process)
{
    bool any = false;
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        if (!can_be_left(thread) || (process->phase != PHASE_KILLING && thread_has_errand(thread)))
            return false;
        any |= thread->state != THREAD_EXITING;
    }
    return any;
}

void kill_begin(struct process *process)
{
    kill(process->pid, SIGKILL);
    process->phase = PHASE_KILLING;
    process_announce_pauses(process, true);
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->group != process->pid)
            kill(thread->group, SIGKILL);
        /* A child that the client has not heard of goes with its parent. */
        struct process *child = process_lookup(process->control, thread->pending.child_pid);
        if (child && child->phase == PHASE_TRACED)
            kill_begin(child);
        thread_drop_event(thread);
        if (thread->state != THREAD_EXITING)
            thread_set_state(thread, THREAD_STOPPING);
    }
    schedule_expect_stops(process->control);
    control_wake(process->control);
}

struct error *process_kill(struct process *process, struct operation *operation)
{
    if (process->attached && process->control->detach_on_kill) {
        process_detach(process, operation);
        return NULL;
    }
    TRY(control_check_writable(process->control, "kill a program"));
    process->operation = operation;
    kill_begin(process);
    return NULL;
}

void advance_kill(struct process *process)
{
    if (process_is_abandoned(process))
        control_complete(process, false, NULL);
}
