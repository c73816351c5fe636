/* Threads and processes that are born, exec and exit. */
#include "base/alloc.h"
#include "base/log.h"
#include "stub/control/edit.h"
#include "stub/control/fork.h"
#include "stub/control/internal.h"
#include "stub/linux/procfs.h"

/* A new thread whose first stop came before its parent's event. */
struct stray {
    struct stop stop;
    struct stray *next;
};

static bool take_stray(struct control *control, pid_t tid, struct stop *stop)
{
    struct stray *stray;
    LL_SEARCH_SCALAR(control->strays, stray, stop.tid, tid);
    if (!stray)
        return false;
    *stop = stray->stop;
    LL_DELETE(control->strays, stray);
    free(stray);
    return true;
}

void strays_free(struct control *control)
{
    struct stop stop;
    while (control->strays && take_stray(control, control->strays->stop.tid, &stop))
        ptrace_resume(stop.tid, RESUME_DETACH, 0);
}

static void post_exit(struct control *control, struct event event)
{
    utarray_push_back(&control->exits, &event);
}

static void handle_detached_exit(struct control *control, const struct stop *stop)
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

void handle_stray(struct control *control, const struct stop *stop)
{
    struct stop earlier;
    take_stray(control, stop->tid, &earlier);
    if (stop->kind == STOP_EXITED) {
        handle_detached_exit(control, stop);
    } else if (stop->kind == STOP_EXITING) {
        ptrace_resume(stop->tid, RESUME_DETACH, 0);
    } else {
        struct stray *stray = NEW(struct stray);
        stray->stop = *stop;
        LL_PREPEND(control->strays, stray);
    }
}

/* A thread that is killed in a fork never reports the child, which still has the traps. */
static void release_orphans(struct process *parent)
{
    struct control *control = parent->control;
    struct stray *stray, *next;
    LL_FOREACH_SAFE(control->strays, stray, next) {
        struct procfs_status status;
        struct stop stop = stray->stop;
        if (!procfs_read_status(stop.tid, &status) || status.tgid != stop.tid ||
            (status.parent != parent->pid && process_lookup(control, status.parent)))
            continue;
        take_stray(control, stop.tid, &stop);
        struct process *process =
            process_new(control, stop.tid, PHASE_TRACED, space_new(++control->serial, stop.tid));
        struct thread *thread = thread_new(process, stop.tid, THREAD_STOPPING);
        process->hidden = process->outlives_dwstub = true;
        process_set_layout(process, parent->layout);
        fork_clean(parent->space, 0, thread);
        detach_begin(process);
        collect_stop(thread, &stop);
    }
}

/* To a client, whatever a clone() starts in the same memory is a thread, even if to the kernel it
 * is a process, with a `group` of its own. */
static struct thread *add_thread(struct thread *parent, pid_t tid, pid_t group)
{
    struct process *process = parent->process;
    struct thread *child = thread_new(process, tid, THREAD_STOPPING);
    child->group = group;
    if (policy_reports(process, EVENT_CLONE) || parent->extra_events & EVENT_BIT(EVENT_CLONE)) {
        child->unannounced = true;
        thread_post(parent,
                    (struct event){ EVENT_CLONE, .child_pid = process->pid, .child_tid = tid });
    } else if (parent->resume.intent != INTENT_STOP) {
        thread_set_intent(child, INTENT_CONTINUE);
    }
    return child;
}

static struct space *child_space(const struct thread *parent, pid_t pid, bool is_vfork)
{
    struct process *process = parent->process;
    if (!threads_share_memory(parent->tid, pid, is_vfork))
        return space_new(++process->control->serial, pid);
    process->space->users++;
    return process->space;
}

static bool is_reported(const struct process *parent, enum event_kind kind, pid_t pid)
{
    if (!policy_reports(parent, kind))
        return false;
    AUTO_ERROR struct error *error = control_check_room(parent->control);
    if (error)
        log_warning("process %d is let go: %s", pid, error->message);
    return !error;
}

static struct thread *add_process(struct thread *parent_thread, pid_t pid, bool is_vfork)
{
    struct process *parent = parent_thread->process;
    enum event_kind kind = is_vfork ? EVENT_VFORK : EVENT_FORK;
    bool is_wanted = is_reported(parent, kind, pid);
    struct space *space = child_space(parent_thread, pid, is_vfork);
    struct process *process = process_new(parent->control, pid, PHASE_TRACED, space);
    struct thread *thread = thread_new(process, pid, THREAD_STOPPING);

    /* A client would take its breakpoints out of a fork's child, and so out of the parent too. */
    process->hidden = !is_wanted || (!is_vfork && space == parent->space);
    process->attached = parent->attached;
    process->outlives_dwstub = parent->outlives_dwstub || process->hidden;
    process_set_layout(process, parent->layout);
    if (space != parent->space)
        fork_clean(parent->space, parent_thread->lifts_at_resume, thread);
    if (is_vfork) {
        process->vfork_parent = parent_thread->tid;
        parent_thread->vfork_child = pid;
    }
    if (process->hidden) {
        thread_set_intent(thread, INTENT_CONTINUE);
        advance_hidden(process);
    } else {
        thread->unannounced = true;
        breakpoints_inherit(parent, process);
        thread_post(parent_thread, (struct event){ kind, .child_pid = pid, .child_tid = pid });
    }
    return thread;
}

/* The kind of event follows the child's exit signal, and says little of what it shares. */
static struct thread *add_child(struct thread *parent, pid_t tid, enum stop_kind kind)
{
    if (thread_belongs_to(parent->group, tid))
        return add_thread(parent, tid, parent->group);
    if (kind == STOP_CLONE && threads_share_memory(parent->tid, tid, true))
        return add_thread(parent, tid, tid);
    return add_process(parent, tid, kind == STOP_VFORK);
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
    thread->unannounced = false;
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

void handle_birth(struct thread *parent, enum stop_kind kind)
{
    struct control *control = parent->process->control;
    pid_t tid = ptrace_event_tid(parent->tid);
    if (tid <= 0 || thread_lookup(control, tid))
        return;
    struct stop first;
    siginfo_t receipt;
    enum wait_result result =
        take_stray(control, tid, &first) ? WAIT_STOP : wait_collect(tid, &receipt, &first);
    if (result == WAIT_NOTHING_YET && fork_needs_stop(parent, tid))
        result = wait_for_stop(tid, &first);
    if (result == WAIT_NO_SUCH_CHILD || (result == WAIT_STOP && first.kind == STOP_EXITED))
        return;

    struct thread *child = add_child(parent, tid, kind);
    child->newborn = !child->process->hidden;
    edit_note_birth(parent, child);
    if (result == WAIT_STOP)
        collect_stop(child, &first);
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
    space_note_filters(process->space);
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
    if (!thread->unannounced && process_is_visible(process) &&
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

    if (process_is_ending(process) && process->phase != PHASE_KILLING && process->is_our_child) {
        utarray_push_back(&process->control->detached_children, &process->pid);
        handle_detached_exit(process->control, &(struct stop){ process->pid, .status = status });
    }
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
