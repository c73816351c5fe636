#include "stub/control/exit.h"

#include "stub/control/agenda.h"
#include "stub/control/attach.h"
#include "stub/control/birth.h"
#include "stub/control/breakpoint.h"
#include "stub/control/completion.h"
#include "stub/control/disown.h"
#include "stub/control/event.h"
#include "stub/control/privileges.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/remove.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"

static void post_exit(struct control *control, struct event event)
{
    utarray_push_back(&control->exits, &event);
}

void handle_detached_exit(struct control *control, const struct stop *stop)
{
    for (unsigned i = 0; i < utarray_len(&control->detached_children); i++) {
        if (*ARRAY_AT(pid_t, &control->detached_children, i) != stop->tid)
            continue;
        utarray_erase(&control->detached_children, i, 1);
        if (control->policy.events & EVENT_BIT(EVENT_DETACHED_EXITED))
            post_exit(control, (struct event){ EVENT_DETACHED_EXITED, stop->tid, stop->tid,
                                               .status = stop->status });
    }
}

/* The process that a thread with a group of its own belongs to once it parts from the others. */
static struct process *separate(struct thread *thread)
{
    struct process *former = thread->process;
    struct process *process = process_lookup(former->control, thread->group);
    if (!process) {
        former->space->users++;
        process = process_new(former->control, thread->group, PHASE_TRACED, former->space);
        process->hidden = process->outlives_dwstub = true;
        process->settings_generation = former->settings_generation + 1;
        process_set_layout(process, former->layout);
    }
    thread_drop_event(thread);
    thread_move(thread, process);
    thread->announcement = ANNOUNCED;
    thread_set_intent(thread, INTENT_CONTINUE);
    return process;
}

/* An exit or an exec ends only the threads of the kernel's own group. */
static void separate_other_groups(struct process *process)
{
    struct thread *thread, *next;
    DL_FOREACH_SAFE(process->threads, thread, next) {
        if (thread->group != process->pid)
            separate(thread);
    }
}

/* The others are gone without a word, and the one that is left takes the leader's id. */
static struct thread *keep_execing_thread(struct process *process)
{
    const struct thread *former = thread_lookup(process->control, ptrace_event_tid(process->pid));
    struct thread kept = former ? *former : (struct thread){ .resume.intent = INTENT_CONTINUE };
    while (process->threads)
        thread_free(process->threads);

    struct thread *thread = thread_new(process, process->pid, THREAD_STOPPED);
    thread->resume.intent = kept.resume.intent;
    thread->owed_stop = kept.owed_stop == EVENT_STOPPED ? EVENT_STOPPED : EVENT_NONE;
    thread->syscall = kept.syscall;
    thread->extra_events = kept.extra_events;
    return thread;
}

void handle_exec(struct control *control, pid_t pid)
{
    struct process *process = process_lookup(control, pid);
    if (!process && thread_lookup(control, pid))
        process = separate(thread_lookup(control, pid));
    if (!process) {
        ptrace_resume(pid, RESUME_DETACH, 0);
        return;
    }
    separate_other_groups(process);
    struct thread *thread = keep_execing_thread(process);
    release_orphans(process);
    breakpoints_clear(process, false);
    struct space *old = process->space;
    process->space = space_new(++control->serial, process->pid);
    process->image_id = ++control->serial;
    process->edit_signs = (struct edit_signs){ 0 };
    process_identify(process, thread);
    privileges_note_exec(process);
    space_release(old);
    process_release_vfork_parent(process);

    if (process->phase == PHASE_LAUNCHING)
        launch_count_exec(thread);
    else if (policy_reports(process, EVENT_EXEC))
        thread_post(thread, (struct event){ .kind = EVENT_EXEC });
}

static void post_thread_exit(struct thread *thread, int status)
{
    struct process *process = thread->process;
    process->control->thread_left |= thread->resume.intent != INTENT_STOP;
    if (!thread_is_unannounced(thread) && process_is_visible(process) &&
        (policy_reports(process, EVENT_THREAD_EXITED) ||
         thread->extra_events & EVENT_BIT(EVENT_THREAD_EXITED)))
        post_exit(process->control, (struct event){ EVENT_THREAD_EXITED, process->pid, thread->tid,
                                                    .status = status });
}

/* A leader's exit status waits for all the other threads, so this is the only word of it. */
static bool is_leader_leaving_alone(struct thread *thread)
{
    const struct process *process = thread->process;
    uint64_t syscall;
    return thread->tid == process->pid && thread->next &&
           thread_read_named_register(thread, process->arch->syscall_number_name, &syscall) &&
           syscall == process->arch->thread_exit_syscall;
}

void handle_exiting(struct thread *thread)
{
    if (thread->process->layout && is_leader_leaving_alone(thread))
        post_thread_exit(thread, 0);
    thread_retire(thread);
    ptrace_resume(thread->tid, RESUME_CONTINUE, 0);
}

static void end_process(struct process *process, int status)
{
    separate_other_groups(process);
    release_orphans(process);
    if (process_is_visible(process))
        post_exit(process->control, (struct event){ EVENT_PROCESS_EXITED, process->pid,
                                                    process->pid, .status = status });
    else if (process->phase == PHASE_LAUNCHING)
        control_complete(process, false, spawn_explain_exit(&process->spawned, status));
    else if (process->phase == PHASE_ATTACHING)
        control_complete(
            process, false,
            error_new(ERROR_NOT_FOUND, "cannot attach to process %d: it has exited", process->pid));
    else
        control_complete(process, false, TAKE(process->failure));

    if (process_is_ending(process) && process->phase != PHASE_KILLING && process->is_our_child)
        utarray_push_back(&process->control->detached_children, &process->pid);
    if (!process_is_visible(process)) /* It may be a child that was being attached to again. */
        handle_detached_exit(process->control, &(struct stop){ process->pid, .status = status });
    process->control->thread_left = false;
    process_free(process);
}

void handle_exit(struct thread *thread, int status)
{
    /* A leader that had exited before the attach is not among the threads. */
    struct process *process = thread->process;
    if (thread->tid == process->pid || (process->threads == thread && !thread->next)) {
        end_process(process, status);
    } else {
        post_thread_exit(thread, status);
        thread_free(thread);
    }
}
