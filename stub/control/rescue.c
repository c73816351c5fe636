#include "stub/control/rescue.h"

#include <elf.h>
#include <sys/ptrace.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "stub/control/journal.h"
#include "stub/control/space.h"
#include "stub/linux/host.h"
#include "stub/linux/memory.h"
#include "stub/linux/procfs.h"
#include "stub/linux/ptrace.h"

enum {
    PATIENCE_MS = 400,
    POLL_US = 200,
};

struct rescue {
    const struct journal *journal;
    const struct journal_process *process;
    bool must_seize;
    bool lifted;
    uint64_t deadline_ns;
};

/* Tried with each thread until one has memory, which a leader that has exited does not. */
static void lift_traps(void *context, pid_t tid)
{
    struct rescue *rescue = context;
    AUTO_CLOSE int fd = rescue->lifted ? -1 : memory_open(tid);
    for (size_t i = 0; fd >= 0 && i < rescue->journal->trap_pool.used; i++) {
        const struct journal_trap *entry = &rescue->journal->traps[i];
        if (entry->space == rescue->process->space && entry->armed)
            rescue->lifted |= restore_if_unchanged(fd, entry->address, entry->trap.bytes,
                                                   entry->original, entry->trap.size);
    }
}

static void interrupt(void *context, pid_t tid)
{
    const struct rescue *rescue = context;
    if (rescue->must_seize)
        ptrace_seize(tid, false);
    ptrace_interrupt(tid);
}

static const siginfo_t *owed_signal(const struct rescue *rescue, pid_t tid)
{
    for (size_t i = 0; i < rescue->journal->debt_pool.used; i++) {
        const struct debt *debt = &rescue->journal->debts[i];
        if (debt->tid == (uint64_t)tid && debt->signal.si_signo)
            return &debt->signal;
    }
    return NULL;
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
        if (stopped && ptrace_trap_is_queued(tid))
            ptrace_resume(tid, RESUME_CONTINUE, 0);
        else if (stopped && info->si_code >> 8 == PTRACE_EVENT_STOP && owed_signal(rescue, tid))
            ptrace_resume(tid, RESUME_STEP, 0); /* To a stop at which it can be injected. */
        else if (stopped)
            return true;
        else if (result == WAIT_NO_SUCH_CHILD)
            return false;
        else if (result == WAIT_NOTHING_YET && clock_ns(CLOCK_MONOTONIC) > rescue->deadline_ns)
            return false;
        else if (result == WAIT_NOTHING_YET)
            usleep(POLL_US);
    }
}

/* False if the trap that the thread ran into is the program's own. */
static bool rewind_pc(const struct rescue *rescue, pid_t tid)
{
    const struct journal_process *process = rescue->process;
    uint8_t general[GENERAL_MAX_SIZE] = { 0 };
    ptrace_get_regset(tid, NT_PRSTATUS, general, process->general_size);
    uint64_t pc = load_le(general + process->pc_offset, process->pc_size) - process->trap_advance;
    if (rescue->journal->receipt.si_pid == tid && rescue->journal->rewound_pc)
        pc = rescue->journal->rewound_pc; /* The rewind may be done already. */
    for (size_t i = 0; i < rescue->journal->trap_pool.used; i++) {
        const struct journal_trap *entry = &rescue->journal->traps[i];
        if (entry->space == process->space && entry->address == pc) {
            store_le(general + process->pc_offset, process->pc_size, pc);
            return ptrace_set_regset(tid, NT_PRSTATUS, general, process->general_size);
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
        return rewind_pc(rescue, tid) ? 0 : SIGTRAP;
    return cause == TRAP_CAUSE_SENT ? info->si_signo : 0;
}

/* Returns the signal to detach with, which is `passed` unless that is 0. */
static int pay_signal(const struct rescue *rescue, pid_t tid, const siginfo_t *owed,
                      const siginfo_t *stop, int passed)
{
    if (!passed && !siginfo_is_ptrace_event(stop) && ptrace_set_siginfo(tid, owed))
        return owed->si_signo;
    /* The thread may still be at the very stop that the debt was written for. */
    if (passed != owed->si_signo || stop->si_code != owed->si_code ||
        stop->si_value.sival_ptr != owed->si_value.sival_ptr)
        signal_resend(rescue->process->pid, tid, owed);
    return passed;
}

static int pay_debts(const struct rescue *rescue, pid_t tid, const siginfo_t *stop, int passed)
{
    const struct borrowed_thread *borrowed = &rescue->journal->borrowed;
    if (borrowed->tid == tid)
        ptrace_set_regset(tid, NT_PRSTATUS, borrowed->general, rescue->process->general_size);
    for (size_t i = 0; i < rescue->journal->debt_pool.used; i++) {
        const struct debt *debt = &rescue->journal->debts[i];
        if (debt->tid == (uint64_t)tid && debt->signal.si_signo)
            passed = pay_signal(rescue, tid, &debt->signal, stop, passed);
        else if (debt->tid == (uint64_t)tid)
            ptrace_set_signal_mask(tid, debt->mask);
    }
    return passed;
}

static void release(void *context, pid_t tid)
{
    static const struct debug_slots none;
    const struct rescue *rescue = context;
    bool fresh = !rescue->must_seize && rescue->journal->receipt.si_pid == tid;
    siginfo_t info;
    if (!await_stop(rescue, tid, &info, &fresh))
        return;
    if (fresh && info.si_code == (PTRACE_EVENT_FORK << 8 | SIGTRAP))
        lift_traps(&(struct rescue){ .journal = rescue->journal, .process = rescue->process },
                   ptrace_event_tid(tid));
    host_write_debug_slots(tid, &none);
    int passed = signal_to_pass(rescue, tid, &info, fresh);
    ptrace_resume(tid, RESUME_DETACH, pay_debts(rescue, tid, &info, passed));
}

static void rescue_all(bool must_seize)
{
    /* Each step is done for all processes before the next, the most urgent first. */
    static void (*const steps[])(void *, pid_t) = { lift_traps, interrupt, release };
    struct journal *journal = journal_get();
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t i = 0; i < journal->process_pool.used; i++) {
            struct rescue rescue = {
                .journal = journal,
                .process = &journal->processes[i],
                .must_seize = must_seize,
                .deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * NS_PER_MS,
            };
            if (rescue.process->space)
                procfs_each_thread(rescue.process->pid, steps[step], &rescue);
        }
    }
    journal->process_pool.used = 0;
}

bool rescue_is_needed(void)
{
    const struct journal *journal = journal_get();
    for (size_t i = 0; i < journal->process_pool.used; i++) {
        if (journal->processes[i].space)
            return true;
    }
    return false;
}

void rescue_as_tracer(void)
{
    rescue_all(false);
}

void rescue_as_guard(void)
{
    rescue_all(true);
}
