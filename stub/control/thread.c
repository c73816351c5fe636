/* The table of threads, and what the client wants of each. */
#include "base/alloc.h"
#include "stub/control/call.h"
#include "stub/control/edit.h"
#include "stub/control/internal.h"
#include "stub/control/restart.h"

static bool is_unsettled(const struct thread *thread)
{
    return thread->state == THREAD_RUNNING || thread->state == THREAD_STOPPING;
}

void thread_set_state(struct thread *thread, enum kernel_state state)
{
    thread->process->unsettled -= is_unsettled(thread);
    thread->state = state;
    thread->process->unsettled += is_unsettled(thread);
    if (state != THREAD_STOPPED)
        thread->registers.loaded = thread->registers.dirty = 0;
}

void thread_move(struct thread *thread, struct process *process)
{
    if (thread->process) {
        thread->process->unsettled -= is_unsettled(thread);
        DL_DELETE(thread->process->threads, thread);
    }
    thread->process = process;
    process->unsettled += is_unsettled(thread);
    DL_APPEND(process->threads, thread);
}

struct thread *thread_new(struct process *process, pid_t tid, enum kernel_state state)
{
    struct thread *thread = NEW(struct thread);
    *thread = (struct thread){ .tid = tid, .group = process->pid, .state = state, .syscall = -1 };
    thread_move(thread, process);
    HASH_ADD_INT(process->control->threads, tid, thread);
    thread_changed(thread);
    if (!process->space->memory.tid && state != THREAD_ESCORTED)
        process->space->memory.tid = tid;
    return thread;
}

void thread_free(struct thread *thread)
{
    struct control *control = thread->process->control;
    thread_retire(thread);
    if (thread->changed_prev)
        DL_DELETE2(control->changed, thread, changed_prev, changed_next);
    HASH_DEL(control->threads, thread);
    DL_DELETE(thread->process->threads, thread);
    regfile_free(&thread->registers);
    free(thread->sleeper);
    free(thread->debug_slots);
    free(thread->watched_early);
    free(thread);
}

static pid_t find_other_user(const struct thread *leaving)
{
    const struct process *process = leaving->process;
    for (const struct thread *thread = process->control->threads; thread;
         thread = thread->hh.next) {
        if (thread->process->space == process->space && thread->state != THREAD_EXITING &&
            thread->state != THREAD_ESCORTED)
            return thread->tid;
    }
    return 0;
}

void thread_retire(struct thread *thread)
{
    thread_set_state(thread, THREAD_EXITING);
    if (thread->owed_stop == EVENT_INTERRUPTED || thread->pending.kind == EVENT_INTERRUPTED)
        thread->process->control->interrupt_requested = true;
    thread->owed_stop = EVENT_NONE;
    thread_drop_event(thread);
    pass_end(thread);
    atomic_step_end(thread);
    atomic_forget_retry(thread);
    thread_observe_steps(thread, NULL);
    signals_free(thread);
    restart_forget(thread);
    edit_forget(thread);
    calls_free(thread);
    injection_abandon(thread);
    if (thread->process->space->memory.tid == thread->tid)
        thread->process->space->memory.tid = find_other_user(thread);
}

struct thread *thread_lookup(const struct control *control, pid_t tid)
{
    struct thread *thread;
    HASH_FIND_INT(control->threads, &tid, thread);
    return thread;
}

bool thread_is_visible(const struct thread *thread)
{
    return !thread->unannounced && thread->state != THREAD_EXITING &&
           process_is_visible(thread->process);
}

struct thread *control_find_thread(const struct control *control, pid_t tid)
{
    struct thread *thread = thread_lookup(control, tid);
    return thread && thread_is_visible(thread) ? thread : NULL;
}

void thread_set_intent(struct thread *thread, enum intent intent)
{
    thread->resume = (struct resume){ .intent = intent };
    thread_changed(thread);
}

struct error *thread_check_resume(const struct thread *thread, struct resume resume)
{
    const struct event *last = &thread->last_event;
    if (resume.signal && !(last->kind == EVENT_SIGNAL && last->signal == resume.signal))
        return control_check_writable(thread->process->control,
                                      "send a signal that the thread did not report");
    return NULL;
}

struct error *thread_resume(struct thread *thread, struct resume resume)
{
    struct control *control = thread->process->control;
    TRY(thread_check_resume(thread, resume));
    if (resume.signal)
        signals_add(thread, resume.signal);
    edit_note_resume(thread, resume.intent);
    thread->resume = resume;
    thread->last_event = (struct event){ 0 };
    control->client_waits = true;
    thread_changed(thread);
    control_wake(control);
    return NULL;
}

void thread_lose_client(struct thread *thread)
{
    thread->owed_stop = EVENT_NONE;
    thread->extra_events = 0;
    edit_take_over(thread);
    calls_take_over(thread);
}

void thread_request_stop(struct thread *thread)
{
    if (thread->resume.intent == INTENT_STOP || thread->owed_stop)
        return;
    thread->owed_stop = EVENT_STOPPED;
    thread_changed(thread);
    control_wake(thread->process->control);
}

void thread_forget_hit(struct thread *thread)
{
    thread->voted = false;
}

void thread_skip_hit(struct thread *thread)
{
    thread->voted_in_hardware &= thread->voted;
    thread->voted = thread->voted_at_site = true;
    thread->voted_pc = thread_pc(thread);
}

void thread_observe_steps(struct thread *thread, struct step_observer *observer)
{
    struct step_observer *old = thread->observer;
    thread->observer = observer;
    if (old && old != observer)
        old->release(old);
}
