/* How a process leaves control: by a detach or by a kill. Every way of ending comes through here.
 */
#include "stub/control/detour.h"
#include "stub/control/internal.h"
#include "stub/control/journal.h"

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
}

/* Untraced, it would die on the traps that the other process keeps. */
void process_disown(struct process *process)
{
    if (!shares_with_staying(process)) {
        detach_begin(process);
        return;
    }
    process->hidden = process->outlives_dwstub = true;
    process_set_layout(process, process->layout);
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

static void release_thread(struct thread *thread)
{
    displaced_repair(thread);
    calls_cut_short(thread);
    keep_signals(thread);
    watch_disable(thread);
    ptrace_resume(thread->tid, RESUME_DETACH, signals_deliver(thread));
    thread_free(thread);
}

/* The leader is first in the list and goes last: once it runs, it may exec or end the process. */
static void release_stopped_threads(struct process *process)
{
    for (struct thread *thread = process->threads ? process->threads->prev : NULL; thread;) {
        struct thread *older = thread == process->threads ? NULL : thread->prev;
        if (thread->state == THREAD_STOPPED)
            release_thread(thread);
        else if (thread->state == THREAD_EXITING)
            thread_free(thread);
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

static bool start_last_steps(struct process *process)
{
    bool any = false;
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        any |= calls_leave_syscall(thread);
    return any;
}

void advance_detach(struct process *process)
{
    bool owns_space = !shares_with_staying(process);
    if (owns_space ? !space_is_settled(process->control, process->space) : process->unsettled > 0)
        return;
    if (start_last_steps(process))
        return;
    if (owns_space && !may_be_in_detour(process))
        detours_erase(process->space, process->space->fd);
    process_release_vfork_parent(process);
    release_stopped_threads(process);
    control_complete(process, false, TAKE(process->failure));
    if (process->is_our_child)
        utarray_push_back(&process->control->detached_children, &process->pid);
    process->is_our_child = false;

    /* What is left is stalled, and is let go when it wakes or when dwstub exits. */
    if (!process->threads)
        process_free(process);
    else if (process_is_abandoned(process))
        journal_drop_process(TAKE(process->journal_entry));
}

bool process_is_abandoned(const struct process *process)
{
    bool any = false;
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        bool would_trap =
            process->phase == PHASE_DETACHING && (thread->debug_slots || thread->stepping);
        if (thread->state != THREAD_EXITING && (!thread->stalled || would_trap))
            return false;
        any |= thread->stalled;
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
            thread_set_state(thread, THREAD_STOPPING, false);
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
