#include "stub/control/detach.h"

#include "base/clock.h"
#include "stub/control/agenda.h"
#include "stub/control/call.h"
#include "stub/control/completion.h"
#include "stub/control/detour.h"
#include "stub/control/disown.h"
#include "stub/control/edit.h"
#include "stub/control/privileges.h"
#include "stub/control/process.h"
#include "stub/control/remove.h"
#include "stub/control/restart.h"
#include "stub/control/signals.h"
#include "stub/control/sleep.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/control/watch.h"
#include "stub/control/windows.h"

#define ESCORT_PERIOD_NS (50 * NS_PER_MS)

void advance_hidden(struct process *process)
{
    if (!process_shares_with_staying(process))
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
        windows_clear_path(thread, false);
        privileges_regain(thread);
        ptrace_resume(thread->tid, RESUME_DETACH, signals_deliver(thread));
    }
    if (thread->tid == process->pid && process->is_our_child) {
        utarray_push_back(&process->control->detached_children, &process->pid);
        process->is_our_child = false;
    }
    thread_free(thread);
}

/* The detach itself would cut the call short, with nobody left to undo that. So the thread goes
 * into the call with an interrupt waiting, and is released at the call's exit. */
static void leave_entry_stop(struct thread *thread)
{
    ptrace_interrupt(thread->tid);
    thread_continue_to_stop(thread, RESUME_TO_SYSCALL);
    control_expect_stops(thread->process->control);
}

static bool can_be_released(struct thread *thread)
{
    if (thread->state != THREAD_STOPPED)
        return thread->state == THREAD_EXITING || thread->state == THREAD_ESCORTED;
    edit_repair(thread);
    thread_keep_signals(thread);
    restart_prepare(thread);
    if (thread_has_errand(thread))
        return false;
    if (thread->stop_place < IN_ENTRY_STOP)
        return true;
    leave_entry_stop(thread);
    return false;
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
    DL_SEARCH_SCALAR(process->threads, thread, pass.way, PASS_DETOUR);
    return thread;
}

/* False if it must be tried again, once the threads that were left asleep have stopped. */
static bool clean_space(struct process *process)
{
    struct space *space = process->space;
    windows_sweep(process);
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
    bool owns_space = !process_shares_with_staying(process);
    if (owns_space ? !space_is_settled(process->control, process->space) : process->unsettled > 0)
        return;
    if (owns_space && !clean_space(process))
        return;
    process_release_vfork_parent(process);
    process_set_phase(process, PHASE_ESCORTING);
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
    bool would_trap = thread->process->phase != PHASE_KILLING &&
                      (thread->debug_slots || thread_is_stepping(thread));
    return thread->state == THREAD_EXITING ||
           ((thread->state == THREAD_STALLED || thread->state == THREAD_ASLEEP) && !would_trap);
}

bool process_is_let_go(const struct process *process)
{
    if (process->phase != PHASE_ESCORTING)
        return process->phase == PHASE_KILLING && process_is_abandoned(process);
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        bool is_busy =
            restart_need(thread) == RESTART_NEEDS_MOMENT && thread->stop_place != IN_GROUP_STOP;
        if (is_busy || (!can_be_left(thread) && !thread_has_errand(thread)))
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
    process_set_phase(process, PHASE_KILLING);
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
    control_expect_stops(process->control);
    control_wake(process->control);
}

void advance_kill(struct process *process)
{
    if (process_is_abandoned(process))
        control_complete(process, false, NULL);
}
