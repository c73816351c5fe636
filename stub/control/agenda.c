#include "stub/control/agenda.h"

void control_wake(struct control *control)
{
    if (!loop_timer_is_running(&control->turn_timer))
        loop_start_timer(control->loop, &control->turn_timer, 0);
}

void thread_changed(struct thread *thread)
{
    if (!thread->changed_prev)
        DL_APPEND2(thread->process->control->changed, thread, changed_prev, changed_next);
}

void process_changed(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        thread_changed(thread);
}

void space_changed(struct control *control, const struct space *space)
{
    for (struct process *process = control->processes; process; process = process->next) {
        if (!space || process->space == space)
            process_changed(process);
    }
}

void control_expect_stops(struct control *control)
{
    control->expects_stops = true;
    loop_start_timer(control->loop, &control->stall_timer, control->patience_ns);
}

void thread_post(struct thread *thread, struct event event)
{
    struct control *control = thread->process->control;
    event.pid = thread->process->pid;
    event.tid = thread->tid;
    if (!thread->pending.kind)
        DL_APPEND2(control->pending, thread, pending_prev, pending_next);
    thread->pending = event;
    control_wake(control);
}

struct event thread_take_event(struct thread *thread)
{
    struct event event = thread->pending;
    if (event.kind) {
        DL_DELETE2(thread->process->control->pending, thread, pending_prev, pending_next);
        thread->pending_prev = NULL;
        control_wake(thread->process->control); /* Nothing else may hold the thread. */
    }
    thread->pending = (struct event){ 0 };
    thread_changed(thread);
    return event;
}
