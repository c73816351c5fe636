#include "stub/guard/rescue.h"

#include <elf.h>
#include <sys/ptrace.h>

#include "arch/blocking.h"
#include "base/clock.h"
#include "stub/guard/loan.h"
#include "stub/linux/interruption.h"
#include "stub/linux/memory.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

enum {
    PATIENCE_MS = 400,
    POLL_US = 200,
    CALL_POLL_US = 2000,
};

struct rescue {
    enum rescuer rescuer;
    const struct journal_process *process;
    bool is_lifted;
    uint64_t deadline_ns;
};

static bool any_call_returns_to(uint64_t address)
{
    JOURNAL_EACH(loan, loan_pool, loans) {
        if (loan->tid && loan->use == LOAN_CALL && (!address || loan->return_address == address))
            return true;
    }
    return false;
}

static int open_memory(const struct rescue *rescue, pid_t tid)
{
    int fd = memory_open(tid);
    return fd < 0 && rescue->rescuer == RESCUER_TRACER ? dup(rescue->process->memory_fd) : fd;
}

static bool lift_traps_in(uint64_t space, struct memory memory)
{
    bool is_lifted = memory.fd >= 0;
    JOURNAL_EACH(entry, trap_pool, traps) {
        if (entry->space == space && entry->armed && !any_call_returns_to(entry->address))
            is_lifted &= memory_restore(&memory, entry->address, entry->trap.bytes, entry->original,
                                        entry->trap.size);
    }
    cleanup_close(&memory.fd);
    return is_lifted;
}

/* Tried with each thread until one serves: a leader that has exited has no memory. */
static void lift_traps(void *context, pid_t tid)
{
    struct rescue *rescue = context;
    if (!rescue->is_lifted)
        rescue->is_lifted =
            lift_traps_in(rescue->process->space, (struct memory){ open_memory(rescue, tid), tid });
}

static void seize(void *context, pid_t tid)
{
    if (((struct rescue *)context)->rescuer == RESCUER_GUARD)
        ptrace_seize(tid, false);
}

static const struct journal_withheld *find_withheld(pid_t tid, bool signal_only)
{
    JOURNAL_EACH(withheld, withheld_pool, withhelds) {
        if (withheld->tid == (uint64_t)tid && (withheld->signal.si_signo || !signal_only))
            return withheld;
    }
    return NULL;
}

static struct journal_transfer *find_transfer(pid_t tid)
{
    JOURNAL_EACH(transfer, transfer_pool, transfers) {
        if (transfer->tid == (uint64_t)tid)
            return transfer;
    }
    return NULL;
}

/* Whether it is asleep in a call that a stop might disturb, and needs no repair. */
static bool is_better_left(const struct rescue *rescue, pid_t tid)
{
    const struct arch *arch = rescue->process->general.arch;
    siginfo_t info;
    struct syscall call;
    if (!rescue->is_lifted || rescue->process->has_armed_threads || any_call_returns_to(0) ||
        find_withheld(tid, false) || find_transfer(tid) || loan_find(tid) ||
        !procfs_read_syscall(tid, &call) || ptrace_get_siginfo(tid, &info))
        return false;
    const struct blocking_call *row = arch ? blocking_call_of(arch, &call) : NULL;
    return !row || row->effect != STOP_IS_HIDDEN;
}

static void interrupt(void *context, pid_t tid)
{
    lift_traps(context, tid);
    if (!is_better_left(context, tid))
        ptrace_interrupt(tid);
}

/* Moves a stopped thread on if this stop is no place to repair it. */
static bool seek_better_stop(pid_t tid, const siginfo_t *info)
{
    if (ptrace_trap_is_queued(tid))
        return ptrace_resume(tid, RESUME_CONTINUE, 0);
    if (info->si_code >> 8 == PTRACE_EVENT_STOP && find_withheld(tid, true))
        return ptrace_resume(tid, RESUME_STEP, 0); /* To where a signal can be injected. */
    return find_transfer(tid) && ptrace_is_syscall_entry(tid) && ptrace_interrupt(tid) &&
           ptrace_resume(tid, RESUME_CONTINUE, 0);
}

/* Waits for the thread to stop. `*fresh` is set unless run control has already seen to the stop. */
static bool await_stop(const struct rescue *rescue, pid_t tid, siginfo_t *info, bool *fresh)
{
    for (;;) {
        bool stopped = ptrace_get_siginfo(tid, info);
        siginfo_t receipt;
        struct stop stop;
        enum wait_result result = wait_collect(tid, &receipt, &stop);
        *fresh |= result == WAIT_STOP;
        if (stopped && !seek_better_stop(tid, info))
            return true;
        if (stopped || result == WAIT_STOP)
            continue;
        if (result == WAIT_NO_SUCH_CHILD || clock_ns(CLOCK_MONOTONIC) > rescue->deadline_ns)
            return false;
        usleep(POLL_US);
    }
}

static uint64_t read_register(const struct rescue *rescue, pid_t tid, size_t offset)
{
    uint8_t general[GENERAL_MAX_SIZE] = { 0 };
    ptrace_get_regset(tid, NT_PRSTATUS, general, rescue->process->general.size);
    return general_word(&rescue->process->general, general, offset);
}

/* False if the trap that the thread ran into is the program's own. */
static bool rewind_pc(const struct rescue *rescue, pid_t tid)
{
    const struct general_shape *shape = &rescue->process->general;
    const struct journal *journal = journal_get();
    uint8_t general[GENERAL_MAX_SIZE];
    if (!shape->arch || !ptrace_get_regset(tid, NT_PRSTATUS, general, shape->size))
        return false;
    uint64_t pc = general_word(shape, general, shape->pc_offset) - shape->arch->trap_advance;
    if (journal->receipt.si_pid == tid && journal->rewound_pc)
        pc = journal->rewound_pc; /* The rewind may be done already. */
    JOURNAL_EACH(entry, trap_pool, traps) {
        if (entry->space == rescue->process->space && entry->address == pc) {
            store_le(general + shape->pc_offset, shape->arch->address_size, pc);
            return ptrace_set_regset(tid, NT_PRSTATUS, general, shape->size);
        }
    }
    return false;
}

static int signal_to_pass(const struct rescue *rescue, pid_t tid, const siginfo_t *info, bool fresh)
{
    if (siginfo_is_ptrace_event(info))
        return 0;
    enum trap_cause cause = info->si_signo == SIGTRAP ? host_trap_cause(info) : TRAP_CAUSE_SENT;
    if (cause == TRAP_CAUSE_INSTRUCTION && fresh)
        return rewind_pc(rescue, tid) || loan_find(tid) ? 0 : SIGTRAP;
    return cause == TRAP_CAUSE_SENT ? info->si_signo : 0;
}

/* Returns the signal to detach with, which is `passed` unless that is 0. */
static int return_signal(const struct rescue *rescue, pid_t tid, const siginfo_t *owed,
                         const siginfo_t *stop, int passed)
{
    if (!passed && !siginfo_is_ptrace_event(stop) && ptrace_set_siginfo(tid, owed))
        return owed->si_signo;
    /* The thread may still be at the very stop that the entry was written for. */
    if (passed != owed->si_signo || stop->si_code != owed->si_code ||
        stop->si_value.sival_ptr != owed->si_value.sival_ptr)
        signal_resend(rescue->process->pid, tid, owed);
    return passed;
}

static int return_withheld(const struct rescue *rescue, pid_t tid, const siginfo_t *stop,
                           int passed)
{
    JOURNAL_EACH(withheld, withheld_pool, withhelds) {
        if (withheld->tid != (uint64_t)tid)
            continue;
        if (withheld->signal.si_signo)
            passed = return_signal(rescue, tid, &withheld->signal, stop, passed);
        else
            ptrace_set_signal_mask(tid, withheld->mask);
        journal_drop_withheld(withheld);
    }
    return passed;
}

/* Nobody can see a transfer to its end now, so the program gets the count so far. */
static void repair_syscall(const struct rescue *rescue, pid_t tid)
{
    const struct general_shape *shape = &rescue->process->general;
    struct journal_transfer *transfer = find_transfer(tid);
    if (!transfer) {
        AUTO_CLOSE int fd = open_memory(rescue, tid);
        struct syscall_return found;
        if (!ptrace_is_syscall_entry(tid) && interruption_find(tid, fd, NULL, &found))
            interruption_undo(tid, &found);
        return;
    }
    uint64_t behind = transfer->call.pc - read_register(rescue, tid, shape->pc_offset);
    int64_t part = sign_extend(read_register(rescue, tid, shape->result_offset),
                               8U * shape->arch->address_size);
    if (transfer->total < 0)
        transfer->total = transfer->done + (behind == 0 ? MAX(part, 0) : 0);
    if (behind <= sizeof(uint32_t))
        host_end_syscall(tid, &transfer->call, transfer->total);
    journal_drop_transfer(transfer);
}

/* Ends the loans that can be ended. A fault that came of one is then not passed on. */
static void repay_loans(const struct rescue *rescue, pid_t tid, const siginfo_t *stop, int *passed)
{
    for (struct journal_loan *loan; (loan = loan_find(tid));) {
        if (loan->use == LOAN_CALL && !(*passed && signal_is_crash(stop)) &&
            read_register(rescue, tid, loan->general.pc_offset) != loan->return_address)
            return;
        if (loan->use == LOAN_CALL && signal_is_crash(stop))
            *passed = 0;
        loan_repay(loan);
    }
}

static void release(void *context, pid_t tid)
{
    static const struct debug_slots none;
    struct rescue *rescue = context;
    bool fresh = journal_get()->receipt.si_pid == tid;
    siginfo_t info;
    lift_traps(rescue, tid);
    if (is_better_left(rescue, tid))
        return;
    if (!ptrace_get_siginfo(tid, &info))
        ptrace_interrupt(tid);
    if (!await_stop(rescue, tid, &info, &fresh))
        return;
    lift_traps(rescue, tid);
    if (fresh && info.si_code == (PTRACE_EVENT_FORK << 8 | SIGTRAP)) {
        pid_t child = ptrace_event_tid(tid);
        lift_traps_in(rescue->process->space, (struct memory){ memory_open(child), child });
    }
    host_write_debug_slots(tid, &none);
    int passed = signal_to_pass(rescue, tid, &info, fresh);
    repay_loans(rescue, tid, &info, &passed);
    repair_syscall(rescue, tid);
    passed = return_withheld(rescue, tid, &info, passed);
    bool stays = loan_find(tid) && ptrace_trace_signals_only(tid);
    ptrace_resume(tid, stays ? RESUME_CONTINUE : RESUME_DETACH, passed);
}

static void visit_threads(enum rescuer rescuer, void (*visit)(void *, pid_t))
{
    JOURNAL_EACH(process, process_pool, processes) {
        struct rescue rescue = { rescuer, process,
                                 .deadline_ns =
                                     clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * NS_PER_MS };
        if (process->space)
            procfs_each_thread(process->pid, visit, &rescue);
    }
}

bool rescue_is_needed(void)
{
    JOURNAL_EACH(process, process_pool, processes) {
        if (process->space)
            return true;
    }
    return false;
}

/* Each step is done for all processes before the next, the most urgent first. A thread that has
 * been seized waits at a trap, and a kernel may let only a tracer lift one. */
bool rescue(enum rescuer rescuer)
{
    static void (*const steps[])(void *, pid_t) = { seize, lift_traps, interrupt, release };
    if (rescuer == RESCUER_GUARD)
        journal_get()->receipt.si_pid = 0; /* That stop ended with the tracer. */
    for (size_t step = 0; step < COUNT_OF(steps); step++)
        visit_threads(rescuer, steps[step]);
    journal_get()->rewound_pc = 0;
    if (rescue_is_needed() && any_call_returns_to(0))
        return true;
    journal_get()->process_pool.used = 0;
    return false;
}

static bool saw_call;

static void follow_call(void *context, pid_t tid)
{
    static struct deadlock_watch watches[JOURNAL_MAX_LOANS];
    struct journal_loan *loan = loan_find(tid);
    struct stop stop;
    if (!loan)
        return;
    saw_call = true;
    if (loan_is_deadlocked(loan, &watches[loan - journal_get()->loans]))
        loan->use = LOAN_IDLE;
    enum wait_result result = wait_collect(tid, &journal_get()->receipt, &stop);
    if (result == WAIT_NO_SUCH_CHILD || (result == WAIT_STOP && stop.kind == STOP_EXITED))
        journal_drop_loan(loan);
    else if (result == WAIT_STOP || loan->use != LOAN_CALL)
        release(context, tid);
}

void rescue_finish_calls(enum rescuer rescuer)
{
    for (saw_call = true; saw_call; usleep(CALL_POLL_US)) {
        saw_call = false;
        visit_threads(rescuer, follow_call);
    }
    journal_get()->loan_pool.used = 0;
    visit_threads(rescuer, lift_traps);
    journal_get()->process_pool.used = 0;
}
