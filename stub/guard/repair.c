#include "stub/guard/repair.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "arch/blocking.h"
#include "stub/guard/loan.h"
#include "stub/linux/interruption.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

static struct journal_transfer *find_transfer(pid_t tid)
{
    JOURNAL_EACH(transfer, transfer_pool, transfers) {
        if (transfer->tid == (uint64_t)tid)
            return transfer;
    }
    return NULL;
}

enum withholding {
    WITHHOLDS_NOTHING,
    WITHHOLDS_MASK,
    WITHHOLDS_SIGNAL, /* And perhaps the mask too. */
};

static enum withholding withholding_from(pid_t tid)
{
    enum withholding most = WITHHOLDS_NOTHING;
    JOURNAL_EACH(withheld, withheld_pool, withhelds) {
        if (withheld->tid == (uint64_t)tid)
            most = MAX(most, withheld->signal.si_signo ? WITHHOLDS_SIGNAL : WITHHOLDS_MASK);
    }
    return most;
}

bool repair_is_owed(pid_t tid)
{
    return withholding_from(tid) != WITHHOLDS_NOTHING || find_transfer(tid) || loan_find(tid);
}

bool repair_seek_better_stop(const struct stopped_thread *thread)
{
    pid_t tid = thread->memory.tid;
    if (ptrace_trap_is_queued(tid))
        return ptrace_resume(tid, RESUME_CONTINUE, 0);
    /* A step ends in a signal-delivery stop, the only kind at which a signal can be given back. */
    if (thread->stop.si_code >> 8 == PTRACE_EVENT_STOP && withholding_from(tid) == WITHHOLDS_SIGNAL)
        return ptrace_resume(tid, RESUME_STEP, 0);
    /* A detach at a system call's entry would cut that call short, with nobody left to undo it. */
    return ptrace_is_syscall_entry(tid) && ptrace_interrupt(tid) &&
           ptrace_resume(tid, RESUME_TO_SYSCALL, 0);
}

static uint64_t read_register(const struct stopped_thread *thread, size_t offset)
{
    const struct general_shape *shape = &thread->process->general;
    uint8_t general[GENERAL_MAX_SIZE] = { 0 };
    ptrace_get_regset(thread->memory.tid, NT_PRSTATUS, general, shape->size);
    return general_word(shape, general, offset);
}

static bool has_had_trap(const struct journal_process *process, uint64_t address)
{
    JOURNAL_EACH(trap, trap_pool, traps) {
        if (trap->space == process->space && trap->address == address)
            return true;
    }
    return false;
}

/* False if the trap that the thread ran into is not dwstub's. */
static bool rewind_pc(const struct stopped_thread *thread)
{
    const struct general_shape *shape = &thread->process->general;
    const struct journal *journal = journal_get();
    pid_t tid = thread->memory.tid;
    uint8_t general[GENERAL_MAX_SIZE];
    if (!shape->arch || !ptrace_get_regset(tid, NT_PRSTATUS, general, shape->size))
        return false;
    uint64_t pc = general_word(shape, general, shape->pc_offset) - shape->arch->trap_advance;
    if (journal->receipt.si_pid == tid && journal->rewound_pc)
        pc = journal->rewound_pc; /* Run control may have rewound it already. */
    store_le(general + shape->pc_offset, shape->arch->address_size, pc);
    return has_had_trap(thread->process, pc) &&
           ptrace_set_regset(tid, NT_PRSTATUS, general, shape->size);
}

/* On x86, a function that gdb calls returns to a trap on the stack, which cannot be executed. The
 * thread stays at that stop after gdb has put its registers back. */
static bool is_fault_at_trap(const struct stopped_thread *thread)
{
    return thread->stop.si_signo == SIGSEGV && signal_is_fault(&thread->stop) &&
           has_had_trap(thread->process, (uint64_t)thread->stop.si_addr);
}

/* The signal that the thread has stopped with, if that is the program's own; else 0. */
static int take_own_signal(const struct stopped_thread *thread)
{
    const siginfo_t *stop = &thread->stop;
    if (siginfo_is_ptrace_event(stop) || is_fault_at_trap(thread))
        return 0;
    enum trap_cause cause = stop->si_signo == SIGTRAP ? host_trap_cause(stop) : TRAP_CAUSE_SENT;
    /* A borrowed thread may have run into a trap that the client wrote. */
    if (cause == TRAP_CAUSE_INSTRUCTION && thread->is_unhandled)
        return rewind_pc(thread) || loan_find(thread->memory.tid) ? 0 : SIGTRAP;
    return cause == TRAP_CAUSE_SENT ? stop->si_signo : 0;
}

/* Stops at a function that has neither returned nor crashed. Returns `signal`, or 0 if that was
 * only the function's crash. */
static int repay_loans(struct stopped_thread *thread, int signal)
{
    pid_t tid = thread->memory.tid;
    for (struct journal_loan *loan; (loan = loan_find(tid));) {
        if (thread->stop.si_code >> 8 == PTRACE_EVENT_EXEC) {
            journal_drop_loan(loan); /* Its registers are those of a program that is gone. */
            continue;
        }
        bool has_crashed = signal && signal_is_crash(&thread->stop);
        if (loan->use == LOAN_CALL && !has_crashed &&
            read_register(thread, loan->general.pc_offset) != loan->return_address)
            break;
        if (loan->return_address && has_crashed)
            signal = 0;
        loan_reclaim(loan, &thread->memory);
    }
    return signal;
}

/* Nobody is left to do the rest of the transfer, so the program gets the count so far. */
static void end_transfer(const struct stopped_thread *thread, struct journal_transfer *transfer)
{
    const struct general_shape *shape = &thread->process->general;
    uint64_t pc = read_register(thread, shape->pc_offset);
    bool has_returned = pc == transfer->call.pc;
    bool is_at_call = transfer->call.pc - pc <= sizeof(uint32_t);
    int64_t part =
        sign_extend(read_register(thread, shape->result_offset), 8U * shape->arch->address_size);
    if (transfer->total < 0)
        transfer->total = transfer->done + (has_returned ? MAX(part, 0) : 0);
    if (is_at_call)
        host_end_syscall(thread->memory.tid, &transfer->call, transfer->total);
    journal_drop_transfer(transfer);
}

static bool will_run_handler(pid_t tid, int signal)
{
    struct procfs_status status;
    return procfs_read_status(tid, &status) &&
           (status.deliverable_signals | (signal ? SIGNAL_BIT(signal) : 0)) & status.caught_signals;
}

/* On ARM a wait is begun again by moving the PC back, which the kernel does not turn into EINTR for
 * a signal handler. So a signal that is waiting ends the wait here. One that is yet to come must
 * find the mask that the thread had before the call: writing the mask ends that of epoll_pwait. */
static void repair_rewound_wait(pid_t tid, const struct syscall_return *found, int signal)
{
    uint64_t mask;
    if (will_run_handler(tid, signal))
        host_end_syscall(tid, &found->call, -EINTR);
    else if (ptrace_get_signal_mask(tid, &mask))
        ptrace_set_signal_mask(tid, mask);
}

/* `signal` is the one that the thread is about to be resumed with. */
static void repair_interruption(const struct stopped_thread *thread, int signal)
{
    pid_t tid = thread->memory.tid;
    struct syscall_return found;
    if (!interruption_find(tid, thread->memory.fd, NULL, &found))
        return;
    bool is_undone = interruption_undo(tid, &found);
    const struct blocking_call *row = blocking_call_of(found.arch, &found.call);
    bool is_wait = row && row->effect == STOP_FAILS_WAIT && row->payload != PAYLOAD_RANDOM;
    if (found.arch->rewinds_syscalls_early &&
        (is_undone || (is_wait && result_is_restart(found.result))))
        repair_rewound_wait(tid, &found, signal);
}

/* Only one signal can go with the resume; any other is sent again. Returns that one. */
static int give_back_signal(const struct stopped_thread *thread, const siginfo_t *owed, int signal)
{
    const siginfo_t *stop = &thread->stop;
    if (!signal && !siginfo_is_ptrace_event(stop) && ptrace_set_siginfo(thread->memory.tid, owed))
        return owed->si_signo;
    bool is_still_stopped_with_it = signal == owed->si_signo && stop->si_code == owed->si_code &&
                                    stop->si_value.sival_ptr == owed->si_value.sival_ptr;
    if (!is_still_stopped_with_it)
        signal_resend(thread->process->pid, thread->memory.tid, owed);
    return signal;
}

static int give_back_withheld(const struct stopped_thread *thread, int signal)
{
    JOURNAL_EACH(withheld, withheld_pool, withhelds) {
        if (withheld->tid != (uint64_t)thread->memory.tid ||
            (withheld->is_for_call && loan_find(thread->memory.tid)))
            continue;
        if (withheld->signal.si_signo)
            signal = give_back_signal(thread, &withheld->signal, signal);
        else
            ptrace_set_signal_mask(thread->memory.tid, withheld->mask);
        journal_drop_withheld(withheld);
    }
    return signal;
}

int repair_thread(struct stopped_thread *thread)
{
    static const struct debug_slots none;
    host_write_debug_slots(thread->memory.tid, &none);
    int signal = give_back_withheld(thread, repay_loans(thread, take_own_signal(thread)));
    struct journal_transfer *transfer = find_transfer(thread->memory.tid);
    if (transfer)
        end_transfer(thread, transfer);
    else
        repair_interruption(thread, signal);
    return signal;
}
