#include "stub/control/collect.h"

#include "base/alloc.h"
#include "base/log.h"
#include "stub/control/agenda.h"
#include "stub/control/atomic.h"
#include "stub/control/birth.h"
#include "stub/control/early.h"
#include "stub/control/exit.h"
#include "stub/control/inject.h"
#include "stub/control/pass.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/restart.h"
#include "stub/control/thread.h"
#include "stub/control/trap.h"

static bool is_caught(const struct process *process, uint64_t number)
{
    ARRAY_EACH(uint64_t, caught, &process->caught_syscalls) {
        if (*caught == number)
            return true;
    }
    return utarray_len(&process->caught_syscalls) == 0;
}

/* A client that called a function from the entry of a system call would lose that call. So no
 * thread is held there without the client's knowing. */
static void enter_syscall(struct thread *thread, enum restart_stop cause)
{
    if (cause == RESTART_AT_INTERRUPT)
        ptrace_interrupt(thread->tid);
    ptrace_resume(thread->tid, RESUME_TO_SYSCALL, 0);
    thread_set_state(thread, cause == RESTART_AT_INTERRUPT ? THREAD_STOPPING : THREAD_RUNNING);
}

static void handle_syscall_stop(struct thread *thread, enum restart_stop cause)
{
    struct process *process = thread->process;
    bool entry = ptrace_is_syscall_entry(thread->tid);
    if (entry)
        thread->stop_place =
            cause == RESTART_AT_INTERRUPT ? IN_INTERRUPTED_ENTRY_STOP : IN_ENTRY_STOP;
    bool is_restart = entry ? !restart_note_entry(thread) : !restart_note_stop(thread, cause);
    /* By its return, sigreturn or execve has changed the register. */
    uint64_t number = (uint64_t)thread->syscall;
    if (entry || thread->syscall < 0)
        thread_read_named_register(thread, process->arch->syscall_number_name, &number);
    thread->syscall = entry && thread_catches_syscalls(thread) ? (int64_t)number : -1;
    if (thread_catches_syscalls(thread) && !is_restart && is_caught(process, number))
        thread_post(thread, (struct event){ entry ? EVENT_SYSCALL_ENTRY : EVENT_SYSCALL_RETURN,
                                            .syscall = number });
    else if (entry)
        enter_syscall(thread, cause);
}

static void post_if_asked(struct thread *thread, enum event_kind kind)
{
    if (policy_reports(thread->process, kind))
        thread_post(thread, (struct event){ .kind = kind });
}

static bool may_have_trapped(const struct thread *thread)
{
    return thread_is_stepping(thread) || thread->debug_slots ||
           utarray_len(&thread->process->space->sites) > 0 ||
           thread->process->control->policy.rewinds_foreign_traps;
}

/* An interrupt overtakes the SIGTRAP of a trap that the thread has already run into. Left like
 * that, its PC is wrong and a detach would kill it. So it goes on to take the signal, which needs
 * no instruction of the program's. */
static bool take_overtaken_trap(struct thread *thread)
{
    if (!may_have_trapped(thread) || !ptrace_trap_is_queued(thread->tid))
        return false;
    thread_continue_to_stop(thread, RESUME_CONTINUE);
    return true;
}

/* A postponed signal keeps its place only if it is injected at the end of the step. */
static bool finish_masked_step(struct thread *thread)
{
    if (!thread->withheld_mask || !thread_is_stepping(thread) || !thread->signals)
        return false;
    thread_continue_to_stop(thread, RESUME_STEP);
    return true;
}

static void handle_quiet_stop(struct thread *thread, enum stop_kind kind, enum restart_stop cause)
{
    pass_end(thread);
    atomic_step_end(thread);
    if (kind == STOP_INTERRUPT)
        restart_note_stop(thread, RESTART_AT_INTERRUPT);
    else if (kind == STOP_JOB_CONTROL) /* What that does to a call is the program's own affair. */
        restart_note_stop(thread, RESTART_AT_OTHER);

    if (kind == STOP_SYSCALL)
        handle_syscall_stop(thread, cause);
    else if (kind == STOP_VFORK_DONE)
        post_if_asked(thread, EVENT_VFORK_DONE);
    else if (kind == STOP_CLONE || kind == STOP_FORK || kind == STOP_VFORK)
        handle_birth(thread, kind);
    else if (thread->announcement == ANNOUNCE_AT_FIRST_STOP)
        post_if_asked(thread, EVENT_THREAD_STARTED);
}

static void collect_stop(struct thread *thread, const struct stop *stop)
{
    struct process *process = thread->process;
    if (stop->kind == STOP_EXITED) {
        handle_exit(thread, stop->status);
        return;
    }
    if (injection_take_stop(thread, stop))
        return;
    if ((stop->kind == STOP_INTERRUPT || stop->kind == STOP_JOB_CONTROL) &&
        (take_overtaken_trap(thread) || finish_masked_step(thread))) {
        thread->owes_group_stop |= stop->kind == STOP_JOB_CONTROL;
        return;
    }

    bool was_interrupted = thread->state == THREAD_STOPPING || thread->state == THREAD_STALLED ||
                           thread->stop_place == IN_INTERRUPTED_ENTRY_STOP;
    enum restart_stop cause = was_interrupted ? RESTART_AT_INTERRUPT : RESTART_AT_OTHER;
    thread->registers.loaded = 0; /* A stopped thread that is killed stops once more. */
    thread_set_state(thread, THREAD_STOPPED);
    thread->stop_place = stop->kind == STOP_JOB_CONTROL ? IN_GROUP_STOP
                         : stop->kind == STOP_SIGNAL    ? IN_SIGNAL_STOP
                                                        : IN_OTHER_STOP;
    thread_changed(thread);
    if (!process->layout || process->layout_is_guessed)
        process_identify(process, thread);

    if (stop->kind == STOP_EXITING)
        handle_exiting(thread);
    else if (!process->layout)
        return; /* It has been killed. */
    else if (stop->kind == STOP_SIGNAL)
        handle_signal_stop(thread, cause);
    else
        handle_quiet_stop(thread, stop->kind, cause);
    free(TAKE(thread->sleeper));
    if (thread->announcement == ANNOUNCE_AT_FIRST_STOP)
        thread->announcement = ANNOUNCED;
}

/* A thread that run control does not know yet, or any more. */
static void collect_unknown(struct control *control, const struct stop *stop)
{
    struct stop outdated;
    early_stop_take(control, stop->tid, &outdated);
    if (stop->kind == STOP_EXITED)
        handle_detached_exit(control, stop);
    else if (stop->kind == STOP_EXITING)
        ptrace_resume(stop->tid, RESUME_DETACH, 0);
    else
        early_stop_keep(control, stop);
}

/* Handles the early stops whose threads are now known. */
static void catch_up(struct control *control)
{
    for (const struct early_stop *early = control->early_stops; early;) {
        struct thread *thread = thread_lookup(control, early->stop.tid);
        struct stop stop;
        early = early->next;
        if (thread && early_stop_take(control, thread->tid, &stop)) {
            collect_stop(thread, &stop);
            early = control->early_stops;
        }
    }
}

static bool collect_one(struct control *control, pid_t tid)
{
    siginfo_t *receipt = &journal_get()->receipt;
    struct stop stop;
    journal_get()->rewound_pc = 0;
    if (wait_collect(tid, receipt, &stop) != WAIT_STOP)
        return false;
    log_debug(LOG_THREADS, "%d stopped: kind %d, signal %d", stop.tid, stop.kind, stop.signal);

    struct thread *thread = thread_lookup(control, stop.tid);
    if (stop.kind == STOP_EXEC)
        handle_exec(control, stop.tid);
    else if (thread)
        collect_stop(thread, &stop);
    else
        collect_unknown(control, &stop);
    receipt->si_pid = 0;
    catch_up(control);
    return true;
}

/* To wait for any thread makes the kernel scan them all, each time. */
static bool collect_expected(struct control *control)
{
    AUTO_ARRAY UT_array tids = ARRAY_OF(pid_t);
    for (const struct thread *thread = control->threads; thread; thread = thread->hh.next) {
        if (thread->state == THREAD_STOPPING)
            utarray_push_back(&tids, &thread->tid);
    }
    control->expects_stops = utarray_len(&tids) > 0;
    if (!control->expects_stops)
        loop_stop_timer(control->loop, &control->stall_timer);
    bool any = false;
    ARRAY_EACH(pid_t, tid, &tids)
        any |= collect_one(control, *tid);
    return any;
}

bool collect(struct control *control)
{
    bool any = false;
    control->collecting = true;
    for (;;) {
        while (control->expects_stops && collect_expected(control))
            any = true;
        if (!collect_one(control, -1))
            break;
        any = true;
    }
    control->collecting = false;
    return any;
}
