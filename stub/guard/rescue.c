#include "stub/guard/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>

#include "arch/blocking.h"
#include "base/clock.h"
#include "stub/guard/loan.h"
#include "stub/guard/repair.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

enum {
    PATIENCE_MS = 400,
    EAGER_POLL_US = 200,
    PATIENT_POLL_US = 5000,
};

/* One walk over the threads of all the journal's processes. */
struct round {
    enum rescuer rescuer;
    struct journal_process *process;
    bool must_wait; /* For a thread that could not be released yet. */
};

/* Returns must_wait. */
static bool visit_threads(enum rescuer rescuer, void (*visit)(void *round, pid_t tid))
{
    struct round round = { .rescuer = rescuer };
    JOURNAL_EACH(process, process_pool, processes) {
        round.process = process;
        if (process->space)
            procfs_each_thread(process->pid, visit, &round);
    }
    return round.must_wait;
}

/* The tracer's descriptor still works when the process has stopped being dumpable, and does not
 * lead into a program that it has started since. The caller closes the result. */
static struct memory open_memory(const struct round *round, pid_t tid)
{
    int fd = round->rescuer == RESCUER_TRACER ? dup(round->process->memory_fd) : -1;
    return (struct memory){ fd >= 0 ? fd : memory_open(tid), tid };
}

/* A leader that has exited is listed until the other threads have, and never stops. */
static bool has_exited(pid_t tid)
{
    AUTO_CLOSE int executable = procfs_open(tid, "exe", O_PATH);
    return executable < 0 && (errno == ENOENT || errno == ESRCH);
}

static bool a_call_returns_to(uint64_t address)
{
    JOURNAL_EACH(loan, loan_pool, loans) {
        if (loan->tid && loan->use == LOAN_CALL && loan->return_address == address)
            return true;
    }
    return false;
}

enum lifted_traps {
    LIFT_ARMED,
    LIFT_ALL, /* A fork may have copied a trap that its parent has lost since. */
};

/* Closes `memory`. False if a trap may be left, other than one that ends a function call. */
static bool lift_traps_in(uint64_t space, struct memory memory, enum lifted_traps which)
{
    bool is_clean = memory.fd >= 0;
    JOURNAL_EACH(entry, trap_pool, traps) {
        if (entry->space == space && (entry->armed || which == LIFT_ALL) &&
            !a_call_returns_to(entry->address))
            is_clean &= memory_restore(&memory, entry->address, entry->trap.bytes, entry->original,
                                       entry->trap.size);
    }
    cleanup_close(&memory.fd);
    return is_clean;
}

/* Tried with each thread, and again once it has stopped, until it works: see struct memory. */
static void lift_traps(void *context, pid_t tid)
{
    const struct round *round = context;
    struct journal_process *process = round->process;
    if (!process->is_clean && !has_exited(tid))
        process->is_clean = lift_traps_in(process->space, open_memory(round, tid), LIFT_ARMED);
}

/* For 0, whether any process is. */
static bool is_journaled(pid_t pid)
{
    JOURNAL_EACH(process, process_pool, processes) {
        if (process->space && (!pid || process->pid == pid))
            return true;
    }
    return false;
}

/* If the thread is stopped at a birth that run control has not dealt with, the child is traced,
 * has the traps, and is not in the journal. */
static void adopt_child(struct round *round, pid_t parent)
{
    siginfo_t stop;
    int event = ptrace_get_siginfo(parent, &stop) ? stop.si_code >> 8 : 0;
    if (event != PTRACE_EVENT_FORK && event != PTRACE_EVENT_VFORK && event != PTRACE_EVENT_CLONE)
        return;
    struct journal_process entry = *round->process;
    entry.pid = ptrace_event_tid(parent);
    entry.memory_fd = -1;
    round->must_wait = true;
    if (!loan_find(entry.pid))
        loan_inherit(loan_find(parent), entry.pid);
    if (thread_belongs_to(round->process->pid, entry.pid))
        return;
    struct memory memory = { memory_open(entry.pid), entry.pid };
    entry.is_clean = lift_traps_in(entry.space, memory, LIFT_ALL);
    if (!is_journaled(entry.pid))
        journal_add_process(&entry);
}

/* Whether it is asleep in a call that a stop might disturb, and needs no repair. */
static bool is_better_left_asleep(const struct journal_process *process, pid_t tid)
{
    const struct arch *arch = process->general.arch;
    struct syscall call;
    if (!process->is_clean || process->has_armed_threads || repair_is_owed(tid) ||
        !procfs_read_syscall(tid, &call))
        return false;
    const struct blocking_call *row = arch ? blocking_call_of(arch, &call) : NULL;
    return !row || row->effect != STOP_IS_HIDDEN;
}

/* A thread that runs a function for a client stops by itself when that returns. True if a stop is
 * worth waiting for. */
static bool bring_to_stop(const struct journal_process *process, pid_t tid)
{
    static struct deadlock_watch watches[JOURNAL_MAX_LOANS];
    struct journal_loan *loan = loan_find(tid);
    if (has_exited(tid) || is_better_left_asleep(process, tid))
        return false;
    if (loan && loan->use == LOAN_CALL && loan->is_running_free) {
        if (!loan_is_deadlocked(loan, &watches[loan - journal_get()->loans]))
            return true;
        loan->use = LOAN_IDLE;
    }
    return ptrace_interrupt(tid);
}

/* True if the thread stays traced. */
static bool release_stopped(struct round *round, struct stopped_thread *thread)
{
    pid_t tid = thread->memory.tid;
    lift_traps(round, tid);
    if (thread->is_unhandled)
        adopt_child(round, tid);
    if (repair_seek_better_stop(thread))
        return true;
    int signal = repair_thread(thread);
    struct journal_loan *call = loan_find(tid);
    if (call)
        call->is_running_free = ptrace_trace_signals_only(tid);
    ptrace_resume(tid, call ? RESUME_CONTINUE : RESUME_DETACH, signal);
    return call;
}

/* A stop that can still be collected is one that run control has not seen. So that none comes
 * between the two questions and passes for an old one, the collection is second. */
static void try_release(void *context, pid_t tid)
{
    struct round *round = context;
    siginfo_t *last_receipt = &journal_get()->receipt, receipt;
    struct stopped_thread thread = { .process = round->process };
    struct stop collected;
    bool was_stopped = ptrace_get_siginfo(tid, &thread.stop);
    enum wait_result result = wait_collect(tid, &receipt, &collected);
    if (result == WAIT_NO_SUCH_CHILD)
        return;
    if (!was_stopped && !(result == WAIT_STOP && ptrace_get_siginfo(tid, &thread.stop))) {
        round->must_wait |= bring_to_stop(round->process, tid);
        return;
    }
    thread.is_unhandled = result == WAIT_STOP || last_receipt->si_pid == tid;
    thread.memory = open_memory(round, tid);
    bool stays = release_stopped(round, &thread);
    round->must_wait |= stays;
    cleanup_close(&thread.memory.fd);
    if (last_receipt->si_pid == tid)
        last_receipt->si_pid = 0;
}

/* Run control may have journaled that child without lifting its traps yet, so this has to come
 * before any release. */
static void adopt_latest_child(void *round, pid_t tid)
{
    if (journal_get()->receipt.si_pid == tid)
        adopt_child(round, tid);
}

static void seize(void *round UNUSED, pid_t tid)
{
    ptrace_seize(tid, false);
}

/* What is left by now are the traps that calls returned to. */
static void finish(enum rescuer rescuer)
{
    journal_get()->loan_pool.used = 0;
    JOURNAL_EACH(process, process_pool, processes)
        process->is_clean = false;
    visit_threads(rescuer, lift_traps);
    journal_get()->process_pool.used = 0;
}

/* The guard seizes first: a traced thread waits at a trap instead of dying, and a kernel may let
 * only a tracer lift one. */
void rescue(enum rescuer rescuer, void (*before_long_wait)(void))
{
    if (rescuer == RESCUER_GUARD) {
        journal_get()->receipt.si_pid = 0; /* That stop ended with the tracer. */
        visit_threads(rescuer, seize);
    }
    visit_threads(rescuer, lift_traps);
    visit_threads(rescuer, adopt_latest_child);
    uint64_t patient_from_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * NS_PER_MS;
    while (visit_threads(rescuer, try_release)) {
        bool is_long = clock_ns(CLOCK_MONOTONIC) > patient_from_ns;
        if (is_long && before_long_wait)
            TAKE(before_long_wait)();
        usleep(is_long ? PATIENT_POLL_US : EAGER_POLL_US);
    }
    finish(rescuer);
}

bool rescue_is_needed(void)
{
    return is_journaled(0);
}

bool rescue_would_leave_traps(void)
{
    JOURNAL_EACH(process, process_pool, processes) {
        JOURNAL_EACH(trap, trap_pool, traps) {
            if (process->memory_fd < 0 && trap->space && trap->space == process->space &&
                trap->armed)
                return true;
        }
    }
    return false;
}
