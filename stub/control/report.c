#include "stub/control/report.h"

#include "stub/control/agenda.h"
#include "stub/control/breakpoint.h"
#include "stub/control/disown.h"
#include "stub/control/event.h"
#include "stub/control/process.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"

/* The client may have changed its mind since the event happened. */
static bool still_wanted(struct thread *thread)
{
    struct event *event = &thread->pending;
    if (event->kind == EVENT_STEPPED && thread->resume.intent != INTENT_STEP) {
        if (!event->at_breakpoint)
            return false;
        event->kind = EVENT_BREAKPOINT;
    }
    switch (event->kind) {
    case EVENT_BREAKPOINT:
        return breakpoint_event_stands(thread);
    case EVENT_SIGNAL:
        return event->at_breakpoint || thread->resume.intent == INTENT_STEP ||
               !(thread->process->control->policy.quiet_signals & SIGNAL_BIT(event->signal));
    case EVENT_SYSCALL_ENTRY:
    case EVENT_SYSCALL_RETURN:
        return thread_catches_syscalls(thread);
    case EVENT_THREAD_STARTED:
        return policy_reports(thread->process, event->kind);
    default:
        return true;
    }
}

/* A child is announced only once it has stopped, so that the client can look at it. */
static bool awaits_child(const struct thread *thread)
{
    const struct thread *child = thread_lookup(thread->process->control, thread->pending.child_tid);
    return child && child->state == THREAD_STOPPING;
}

/* Oldest first is fair. A stepping thread goes before it, or the client would lose its step. */
static struct thread *choose_thread(struct control *control)
{
    struct thread *oldest = NULL, *thread, *next;
    DL_FOREACH_SAFE2(control->pending, thread, next, pending_next) {
        if (thread->resume.intent == INTENT_STOP || !thread_is_visible(thread))
            continue;
        if (!still_wanted(thread))
            thread_drop_event(thread);
        else if (awaits_child(thread) || thread->awaited.count)
            continue;
        else if (thread->resume.intent == INTENT_STEP)
            return thread;
        else if (!oldest)
            oldest = thread;
    }
    return oldest;
}

static struct thread *find_thread(const struct control *control, bool resumed, bool or_stalled)
{
    FOR_EACH_PROCESS(process, control) {
        FOR_EACH_THREAD(thread, process)
        {
            if ((thread->resume.intent != INTENT_STOP) == resumed &&
                (or_stalled || thread->state != THREAD_STALLED))
                return thread;
        }
    }
    return NULL;
}

static void assign_interrupt(struct control *control)
{
    struct thread *thread = find_thread(control, true, false) ?: find_thread(control, true, true);
    if (!thread && control->policy.all_stop && control->client_waits)
        thread = find_thread(control, false, true);
    if (!thread)
        return;
    if (thread->resume.intent == INTENT_STOP)
        thread_set_intent(thread, INTENT_CONTINUE);
    thread->owed_stop = EVENT_INTERRUPTED;
    thread_changed(thread);
    control->interrupt_requested = false;
}

/* Not while a process is on its way out, for then its exit is the news. */
static bool nothing_is_resumed(struct control *control)
{
    if (!control->thread_left || !(control->policy.events & EVENT_BIT(EVENT_NOTHING_RESUMED)))
        return false;
    if (find_thread(control, true, true)) {
        control->thread_left = false;
        return false;
    }
    FOR_EACH_PROCESS(process, control) {
        const struct thread *thread = process_next_thread(process, NULL);
        if (!thread || (thread->state == THREAD_STOPPED && ptrace_is_dying(thread->tid)))
            return false;
    }
    return true;
}

static bool all_are_settled(const struct control *control)
{
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->phase == PHASE_TRACED && process_is_held_for_report(process) &&
            !process_is_settled(process))
            return false;
    }
    return true;
}

static void hold_all(struct control *control, bool holding, pid_t pid)
{
    if (control->holding_all != holding || control->held_pid != pid)
        space_changed(control, NULL);
    control->holding_all = holding;
    control->held_pid = pid;
}

/* The process that the next event stops, or 0 for all. */
static pid_t process_to_hold(struct control *control)
{
    if (!control->policy.stops_one_process)
        return 0;
    const struct event *exit = utarray_front(&control->exits);
    const struct thread *thread = exit ? NULL : choose_thread(control);
    return exit ? exit->pid : thread ? thread->process->pid : 0;
}

bool report_prepare(struct control *control)
{
    bool all_stop = control->policy.all_stop;
    if (control->interrupt_requested)
        assign_interrupt(control);
    bool has_event =
        (!all_stop || control->client_waits) &&
        (choose_thread(control) || utarray_len(&control->exits) > 0 || nothing_is_resumed(control));
    hold_all(control, all_stop && has_event, has_event ? process_to_hold(control) : 0);
    return has_event && (!all_stop || all_are_settled(control));
}

static void stop_thread(struct thread *thread)
{
    /* An interrupt that lost to another event is still owed: the client may resume on its own. */
    if (thread->owed_stop == EVENT_INTERRUPTED || thread->pending.kind == EVENT_INTERRUPTED)
        thread->process->control->interrupt_requested = true;
    if (thread->pending.kind == EVENT_INTERRUPTED || thread->pending.kind == EVENT_STOPPED)
        thread_take_event(thread);
    thread->owed_stop = EVENT_NONE;
    thread_set_intent(thread, INTENT_STOP);
}

/* The process `pid`, or all for 0. */
static void stop_processes(struct control *control, pid_t pid)
{
    FOR_EACH_PROCESS(process, control) {
        if (pid && process->pid != pid)
            continue;
        FOR_EACH_THREAD(thread, process)
        stop_thread(thread);
    }
    control->client_waits = control->thread_left = false;
    hold_all(control, false, 0);
    control_wake(control);
}

void control_stop_all(struct control *control)
{
    stop_processes(control, 0);
}

static struct event report_thread(struct thread *thread)
{
    struct event event = thread_take_event(thread);
    struct thread *child = thread_lookup(thread->process->control, event.child_tid);
    if (child) {
        child->announcement = ANNOUNCED;
        child->last_event = (struct event){ EVENT_STOPPED, event.child_pid, .tid = child->tid };
    }
    thread->last_event = event;
    stop_thread(thread);
    return event;
}

bool control_next_event(struct control *control, struct event *event)
{
    if (!report_prepare(control))
        return false;
    FOR_EACH_PROCESS(process, control)
        space_catch_up(process->space);
    struct thread *thread = choose_thread(control);
    if (utarray_len(&control->exits) > 0) {
        *event = *ARRAY_AT(struct event, &control->exits, 0);
        utarray_erase(&control->exits, 0, 1);
    } else if (thread) {
        *event = report_thread(thread);
    } else {
        *event = (struct event){ .kind = EVENT_NOTHING_RESUMED };
        control->thread_left = false;
    }
    if (control->policy.all_stop) {
        stop_processes(control, control->held_pid);
        FOR_EACH_PROCESS(process, control) {
            if (process->space->users == 1 &&
                (!control->policy.stops_one_process || process->pid == event->pid))
                space_prune(process->space);
        }
    }
    return true;
}

void control_take_simultaneous_stops(struct control *control, pid_t pid)
{
    struct thread *thread, *next;
    DL_FOREACH_SAFE2(control->pending, thread, next, pending_next) {
        enum event_kind kind = thread->pending.kind;
        if (thread->process->pid == pid && (kind == EVENT_BREAKPOINT || kind == EVENT_SIGNAL) &&
            thread_is_visible(thread) && still_wanted(thread))
            report_thread(thread);
    }
}

bool control_has_exit_to_report(const struct control *control)
{
    FOR_EACH_PROCESS(process, control) {
        if (!process_next_thread(process, NULL))
            return true;
    }
    return utarray_len(&control->exits) > 0;
}

bool control_has_detached_children(const struct control *control)
{
    for (const struct process *process = control->processes; process; process = process->next) {
        if (process->phase == PHASE_ESCORTING && process->is_our_child)
            return true;
    }
    return utarray_len(&control->detached_children) > 0;
}

bool control_discard_exit(struct control *control, pid_t pid)
{
    bool found = false;
    for (unsigned i = utarray_len(&control->exits); i-- > 0;) {
        const struct event *event = ARRAY_AT(struct event, &control->exits, i);
        if (event->pid != pid)
            continue;
        found |= event->kind == EVENT_PROCESS_EXITED;
        utarray_erase(&control->exits, i, 1);
    }
    return found;
}
