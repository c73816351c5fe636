#include "stub/control/attach.h"

#include <errno.h>

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/completion.h"
#include "stub/control/detach.h"
#include "stub/control/disown.h"
#include "stub/control/process.h"
#include "stub/control/remove.h"
#include "stub/control/sleep.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/guard/guard.h"
#include "stub/linux/procfs.h"
#include "stub/linux/refusal.h"

enum {
    SEIZE_MAX_TRIES = 10,
    ESCORT_POLL_US = 1000,
    ESCORT_POLITE_POLLS = 20,
    ESCORT_MAX_POLLS = 200,
};

static void become_traced(struct process *process)
{
    process_set_phase(process, PHASE_TRACED);
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        thread_set_intent(thread, INTENT_STOP);
        thread->last_event = (struct event){ EVENT_STOPPED, process->pid, .tid = thread->tid };
    }
    control_complete(process, true, NULL);
}

struct error *control_launch(struct control *control, const struct launch *launch,
                             struct operation *operation)
{
    TRY(control_check_writable(control, "start a program"));
    TRY(check_kernel());
    TRY(control_check_room(control));
    struct spawned spawned;
    TRY(spawn(launch, &spawned));
    struct process *process = process_new(control, spawned.pid, PHASE_LAUNCHING,
                                          space_new(++control->serial, spawned.pid));
    process->spawned = spawned;
    process->is_our_child = true;
    process->outlives_dwstub = launch->outlives_dwstub;
    process->operation = operation;
    thread_set_intent(thread_new(process, spawned.pid, THREAD_RUNNING), INTENT_CONTINUE);
    control_wake(control);
    return NULL;
}

void launch_count_exec(struct thread *thread)
{
    if (--thread->process->spawned.exec_count > 0)
        return;
    /* It is still inside execve, where a step would do nothing and the result would overwrite a
     * register. The interrupt stops it on the way out, before its first instruction. */
    thread_set_intent(thread, INTENT_STOP);
    ptrace_interrupt(thread->tid);
    thread_continue_to_stop(thread, RESUME_CONTINUE);
}

void advance_launch(struct process *process)
{
    if (process->spawned.exec_count > 0 || !process_is_settled(process))
        return;
    close(take_fd(&process->spawned.report_fd));
    if (!process->lacks_privileges || !process->control->is_unattended) {
        become_traced(process);
        return;
    }
    process->failure =
        error_new(ERROR_DENIED, "the program is set-user-id or has capabilities, and "
                                "would run without them; run dwstub as root");
    kill_begin(process);
}

/* A thread may have exited, or have been born to one that is traced already. */
static bool is_harmless_refusal(pid_t tid)
{
    struct procfs_stat stat;
    struct procfs_status status;
    return !procfs_read_stat(tid, &stat) || stat.state == 'Z' || stat.state == 'X' ||
           !procfs_read_status(tid, &status) || status.tracer == gettid();
}

static struct error *changed_under_attach(const struct process *process)
{
    return error_new(
        ERROR_NOT_FOUND,
        "cannot attach to process %d: it is exiting or starting another program; try again",
        process->pid);
}

/* Until a thread is traced, an exec cannot be waiting for dwstub, so it is worth waiting out. The
 * thread that execs takes the leader's id, so a refusal may have been of the old leader. */
static bool seize(const struct process *process, pid_t tid)
{
    for (int tries = 1; !ptrace_seize(tid, false); tries++) {
        if (process->threads || tries >= (errno == EAGAIN ? SEIZE_MAX_TRIES : 2))
            return false;
    }
    return true;
}

static pid_t escort_of(pid_t tid)
{
    struct procfs_status status;
    return procfs_read_status(tid, &status) && guard_is_escort(status.tracer) ? status.tracer : 0;
}

/* Whether the escort is finishing a transfer, which would come out short if it gave up. */
static bool escort_is_needed(const struct process *process, pid_t escort)
{
    const struct arch *arch = process_guess_arch(process);
    AUTO_ARRAY UT_array tids = procfs_list(process->pid, "task");
    ARRAY_EACH(pid_t, tid, &tids) {
        struct syscall call;
        if (escort_of(*tid) != escort)
            continue;
        if (!arch || !procfs_read_syscall(*tid, &call))
            return true;
        const struct blocking_call *row = blocking_call_of(arch, &call);
        if (row && row->payload != PAYLOAD_NONE)
            return true;
    }
    return false;
}

/* An earlier dwstub may be seeing the thread to the end of a call. It is asked to hurry, and then,
 * if this one cannot do without the thread, to give up. */
static struct error *seize_from_escort(struct process *process, pid_t tid, pid_t escort)
{
    bool only_looks = process->control->only_looks;
    struct syscall call;
    for (int polls = 0; polls < (only_looks ? ESCORT_POLITE_POLLS : ESCORT_MAX_POLLS); polls++) {
        if (only_looks && procfs_read_syscall(tid, &call))
            break;
        if (polls <= ESCORT_POLITE_POLLS)
            guard_press_escort(escort,
                               polls == ESCORT_POLITE_POLLS && !escort_is_needed(process, escort));
        usleep(ESCORT_POLL_US);
        if (seize(process, tid)) {
            thread_new(process, tid, THREAD_RUNNING);
            return NULL;
        }
        if (is_harmless_refusal(tid))
            return NULL;
    }
    if (only_looks) {
        thread_new(process, tid, THREAD_ESCORTED);
        return NULL;
    }
    return error_new(ERROR_DENIED,
                     "cannot attach to process %d: its thread %d is finishing a call that an "
                     "earlier debugger made or interrupted; try again when process %d has ended",
                     process->pid, tid, escort);
}

/* Another dwstub that only looks, or writes its jumps, is gone in a moment. */
static bool seize_after_other_dwstub(const struct process *process, pid_t tid)
{
    struct procfs_status status;
    for (int polls = 0; polls < ESCORT_MAX_POLLS && !process->threads; polls++) {
        if (!procfs_read_status(tid, &status) || !guard_is_other_dwstub(status.tracer))
            break;
        usleep(ESCORT_POLL_US);
        if (seize(process, tid))
            return true;
    }
    return false;
}

/* Seizing stops nothing, so the threads are interrupted together afterwards. */
static struct error *seize_new_threads(struct process *process)
{
    AUTO_ARRAY UT_array tids = procfs_list(process->pid, "task");
    ARRAY_EACH(pid_t, tid, &tids) {
        if (thread_lookup(process->control, *tid))
            continue;
        if (seize(process, *tid)) {
            thread_new(process, *tid, THREAD_RUNNING);
            continue;
        }
        int errnum = errno;
        if (errnum == EAGAIN)
            return changed_under_attach(process);
        pid_t escort = escort_of(*tid);
        if (escort && escort != gettid())
            TRY(seize_from_escort(process, *tid, escort));
        else if (seize_after_other_dwstub(process, *tid) || seize(process, *tid))
            thread_new(process, *tid, THREAD_RUNNING);
        else if (!is_harmless_refusal(*tid))
            return explain_refusal(process->pid, *tid, errnum);
    }
    if (!process->threads && seize(process, process->pid))
        thread_new(process, process->pid, THREAD_RUNNING);
    return process->threads ? NULL : explain_refusal(process->pid, process->pid, EPERM);
}

static void undo_attach(struct process *process, struct error *failure)
{
    process->failure = failure;
    detach_begin(process);
}

static struct error *check_attachable(const struct control *control, pid_t pid)
{
    struct procfs_status status;
    const struct process *known = process_lookup(control, pid);
    TRY(check_kernel());
    TRY(error_wrap(control_check_room(control), "cannot attach to process %d", pid));
    if (known && known->phase != PHASE_ESCORTING)
        return error_new(ERROR_INVALID, "cannot attach to process %d: dwstub traces it already",
                         pid);
    if (pid > 0 && !thread_belongs_to(pid, pid) && procfs_read_status(pid, &status) &&
        status.tgid != pid)
        return error_new(ERROR_INVALID, "cannot attach to %d: it is a thread; name its process, %d",
                         pid, status.tgid);
    return NULL;
}

static void read_areas(struct process *process)
{
    struct space *space = process->space;
    areas_read(&space->areas, process->arch, process_live_tid(process), space->memory.fd);
}

struct error *control_attach(struct control *control, pid_t pid, struct operation *operation)
{
    TRY(check_attachable(control, pid));
    struct process *process = process_lookup(control, pid);
    if (process)
        sleepers_look_again(process);
    else
        process = process_new(control, pid, PHASE_ATTACHING, space_new(++control->serial, pid));
    process_set_phase(process, PHASE_ATTACHING);
    process->hidden = false;
    process->attached = process->outlives_dwstub = true;
    process_journal(process); /* From its first stop on, a thread may be holding a signal. */
    process_changed(process);
    struct error *error = seize_new_threads(process);
    if (!process->threads) {
        process_free(process);
        return error;
    }
    process->operation = operation;
    process->arch = process->arch ?: process_guess_arch(process);
    space_reopen(process->space, process_live_tid(process)); /* The leader may have exited. */
    read_areas(process); /* Now, before any thread has been stopped. */
    if (error)
        undo_attach(process, error);
    control_wake(control);
    return NULL;
}

/* Opened anew, since the process may have done an exec. */
static struct error *open_memory(struct process *process)
{
    if (!space_reopen(process->space, process_live_tid(process)))
        return error_system(errno, "cannot open the memory of process %d", process->pid);
    if (!process->layout)
        process_identify(process, NULL);
    if (!process->layout)
        return error_new(ERROR_UNSUPPORTED, "process %d is of an unknown architecture",
                         process->pid);
    process_journal(process);
    return NULL;
}

/* A thread that was in the middle of a clone when it was seized has a child that is not traced.
 * So the list is only complete once it stays the same with every known thread stopped, or
 * asleep in some other call. */
void advance_attach(struct process *process)
{
    if (process->unsettled > 0)
        return;
    struct error *error =
        process_is_settled(process) ? seize_new_threads(process) : changed_under_attach(process);
    if (!error && process->unsettled > 0)
        return;
    if (!error)
        error = open_memory(process);
    if (error)
        undo_attach(process, error);
    else
        become_traced(process);
}
