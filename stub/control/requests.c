#include "stub/control/requests.h"

#include "stub/control/agenda.h"
#include "stub/control/completion.h"
#include "stub/control/detach.h"
#include "stub/control/disown.h"
#include "stub/control/edit.h"
#include "stub/control/process.h"
#include "stub/control/signals.h"
#include "stub/control/thread.h"
#include "stub/control/turn.h"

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
    if (resume.signal) {
        signals_add(thread, resume.signal);
        thread->last_event = (struct event){ 0 }; /* A call is not to keep it for later. */
    }
    edit_note_resume(thread, resume.intent);
    thread->resume = resume;
    thread->last_event = (struct event){ 0 };
    control->client_waits = true;
    thread_changed(thread);
    control_wake(control);
    return NULL;
}

void thread_request_stop(struct thread *thread)
{
    if (thread->resume.intent == INTENT_STOP || thread->owed_stop)
        return;
    thread->owed_stop = EVENT_STOPPED;
    thread_changed(thread);
    control_wake(thread->process->control);
}

void process_continue(struct process *process)
{
    FOR_EACH_THREAD(thread, process)
    {
        if (thread->resume.intent != INTENT_STOP)
            continue;
        int signal = event_signal(&thread->last_event);
        error_free(thread_resume(thread, (struct resume){ INTENT_CONTINUE, .signal = signal }));
    }
}

void process_catch_syscalls(struct process *process, bool enabled, const uint64_t *numbers,
                            size_t count)
{
    /* A thread that runs is traced in the way chosen when it was resumed, so it has to stop. */
    if (enabled && !process->catches_syscalls)
        process->settings_generation++;
    process->catches_syscalls = enabled;
    utarray_clear(&process->caught_syscalls);
    for (size_t i = 0; enabled && i < count; i++)
        utarray_push_back(&process->caught_syscalls, &numbers[i]);
    process_changed(process);
    control_wake(process->control);
}

void pause_end(struct pause *pause)
{
    struct control *control = TAKE(pause->control);
    struct process *process = TAKE(pause->process);
    if (control)
        control_withdraw_pause(control, pause);
    if (!process)
        return;
    DL_DELETE(process->pauses, pause);
    process_changed(process);
    control_settle(process->control);
}

void process_detach(struct process *process, struct operation *operation)
{
    process->operation = operation;
    process_disown(process);
    control_settle(process->control);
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

void control_await_event(struct control *control)
{
    control->client_waits = control->thread_left = true;
    control_wake(control);
}

void control_interrupt(struct control *control)
{
    control->interrupt_requested = true;
    control_wake(control);
}

void control_forget_interrupt(struct control *control)
{
    control->interrupt_requested = false;
}

void control_reset_client(struct control *control)
{
    FOR_EACH_PROCESS(process, control) {
        process_catch_syscalls(process, false, NULL, 0);
        FOR_EACH_THREAD(thread, process)
        {
            if (thread->resume.intent == INTENT_STEP)
                thread_set_intent(thread, INTENT_CONTINUE);
            thread_lose_client(thread);
            const struct event *last = &thread->last_event;
            if (last->kind && !signals_owed(thread))
                thread->last_event =
                    (struct event){ EVENT_STOPPED, process->pid, .tid = thread->tid };
            thread_drop_event(thread);
        }
    }
    control->policy = POLICY_UNATTENDED;
    control->interrupt_requested = control->client_waits = control->thread_left = false;
    control_wake(control);
}
