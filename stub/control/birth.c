#include "stub/control/birth.h"

#include "base/log.h"
#include "stub/control/agenda.h"
#include "stub/control/breakpoint.h"
#include "stub/control/detach.h"
#include "stub/control/disown.h"
#include "stub/control/early.h"
#include "stub/control/edit.h"
#include "stub/control/event.h"
#include "stub/control/fork.h"
#include "stub/control/process.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/linux/procfs.h"

/* To a client, whatever a clone() starts in the same memory is a thread, even if to the kernel it
 * is a process, with a `group` of its own. */
static struct thread *add_thread(struct thread *parent, pid_t tid, pid_t group)
{
    struct process *process = parent->process;
    struct thread *child = thread_new(process, tid, THREAD_STOPPING);
    child->group = group;
    if (policy_reports(process, EVENT_CLONE) || parent->extra_events & EVENT_BIT(EVENT_CLONE)) {
        child->announcement = ANNOUNCE_BY_PARENT;
        thread_post(parent,
                    (struct event){ EVENT_CLONE, .child_pid = process->pid, .child_tid = tid });
        return child;
    }
    child->announcement = ANNOUNCE_AT_FIRST_STOP;
    if (parent->resume.intent != INTENT_STOP)
        thread_set_intent(child, INTENT_CONTINUE);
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
        thread->announcement = ANNOUNCE_BY_PARENT;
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

void handle_birth(struct thread *parent, enum stop_kind kind)
{
    struct control *control = parent->process->control;
    pid_t tid = ptrace_event_tid(parent->tid);
    if (tid <= 0 || thread_lookup(control, tid))
        return;
    struct stop first;
    siginfo_t receipt;
    enum wait_result result =
        early_stop_take(control, tid, &first) ? WAIT_STOP : wait_collect(tid, &receipt, &first);
    if (result == WAIT_NOTHING_YET && fork_needs_stop(parent, tid))
        result = wait_for_stop(tid, &first);
    if (result == WAIT_NO_SUCH_CHILD || (result == WAIT_STOP && first.kind == STOP_EXITED))
        return;

    struct thread *child = add_child(parent, tid, kind);
    edit_note_birth(parent, child);
    if (result == WAIT_STOP)
        early_stop_keep(control, &first);
}

void release_orphans(struct process *parent)
{
    struct control *control = parent->control;
    for (const struct early_stop *early = control->early_stops; early; early = early->next) {
        struct procfs_status status;
        pid_t pid = early->stop.tid;
        if (thread_lookup(control, pid) || !procfs_read_status(pid, &status) ||
            status.tgid != pid ||
            (status.parent != parent->pid && process_lookup(control, status.parent)))
            continue;
        struct process *process =
            process_new(control, pid, PHASE_TRACED, space_new(++control->serial, pid));
        struct thread *thread = thread_new(process, pid, THREAD_STOPPING);
        process->hidden = process->outlives_dwstub = true;
        process_set_layout(process, parent->layout);
        fork_clean(parent->space, 0, thread);
        detach_begin(process);
    }
}
