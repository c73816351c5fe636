#include "stub/control/call.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "stub/control/agenda.h"
#include "stub/control/breakpoint.h"
#include "stub/control/registers.h"
#include "stub/control/restart.h"
#include "stub/control/signals.h"
#include "stub/control/sleep_note.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/control/vote.h"
#include "stub/guard/loan.h"
#include "stub/linux/procfs.h"

struct call {
    struct journal_loan *loan;
    uint64_t sp_before;
    bool has_frame;          /* The client has lowered the stack pointer for it. */
    struct restart *restart; /* Of the system call that the thread was taken out of. */
    siginfo_t signal;        /* That it had reported, and is yet to take; else its number is 0. */
    uint64_t flipped;        /* Bits of the signal mask that differ for the call's sake. */
    struct journal_withheld *own_mask; /* If any do. */
    bool is_orphaned;                  /* Its client is gone. */
    struct deadlock_watch watch;
    struct breakpoint end; /* At the return address. */
    struct call *next;     /* The call that this one interrupts. */
};

/* The signals that must not be taken during the call. One that came during a wait is to end that
 * wait, and real-time signals are promised to come in order. */
static uint64_t signals_to_put_off(const struct thread *thread, const struct call *call,
                                   bool was_waiting)
{
    struct procfs_status status;
    uint64_t signals = 0;
    if (was_waiting && procfs_read_status(thread->tid, &status))
        signals = (status.deliverable_signals | signals_in_hand(thread)) & status.caught_signals &
                  ~FAULT_SIGNALS;
    if (call->signal.si_signo >= FIRST_QUEUED_SIGNAL)
        signals |= SIGNAL_BIT(call->signal.si_signo);
    return signals;
}

/* A call ends at a trap, or at a fault where gdb has put that on the stack. The kernel would reset
 * the program's handler if the thread had that signal blocked. Setting even the same mask ends the
 * temporary one of a call such as sigsuspend. */
static void set_mask(const struct thread *thread, struct call *call, uint64_t put_off)
{
    struct journal_withheld own = { .tid = (uint64_t)thread->tid, .is_for_call = true };
    if (!ptrace_get_signal_mask(thread->tid, &own.mask))
        return;
    uint64_t mask = (own.mask | put_off) & ~(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV));
    if ((mask != own.mask || put_off) && (call->own_mask = journal_add_withheld(&own)) &&
        ptrace_set_signal_mask(thread->tid, mask))
        call->flipped = mask ^ own.mask;
}

/* What the function itself has done to other signals stays. */
static void restore_mask(const struct thread *thread, struct call *call)
{
    uint64_t mask;
    if (call->flipped && ptrace_get_signal_mask(thread->tid, &mask))
        ptrace_set_signal_mask(thread->tid,
                               (mask & ~call->flipped) | (call->own_mask->mask & call->flipped));
    journal_drop_withheld(call->own_mask);
}

/* Returns its loan. */
static struct journal_loan *pop(struct thread *thread)
{
    AUTO_FREE struct call *call = thread->calls;
    thread->calls = call->next;
    restore_mask(thread, call);
    breakpoint_remove(&call->end);
    restart_forget(thread);
    thread->restart = call->restart;
    call->loan->use = LOAN_IDLE;
    return call->loan;
}

/* Pops the call of a thread that goes back to the stop at which that began. A crash that the
 * function ended with is not for the program, but any other signal is, even from before. */
static struct journal_loan *go_back(struct thread *thread)
{
    const siginfo_t *info = &thread->calls->signal;
    int last = signals_owed(thread);
    if (last && last != SIGABRT && !(FAULT_SIGNALS & SIGNAL_BIT(last)))
        signals_add(thread, last);
    if (info->si_signo)
        ptrace_set_siginfo(thread->tid, info);
    if (info->si_signo || thread->last_event.kind == EVENT_SIGNAL)
        thread->last_event =
            (struct event){ info->si_signo ? EVENT_SIGNAL : EVENT_STOPPED, thread->process->pid,
                            .tid = thread->tid, .signal = info->si_signo };
    return pop(thread);
}

static void undo(struct thread *thread)
{
    loan_repay(go_back(thread));
    if (event_signal(&thread->last_event))
        signals_add(thread, thread->last_event.signal);
    thread->last_event = (struct event){ 0 };
    thread->registers.loaded = 0;
    thread_forget_hit(thread);
    sleep_note_after_call(thread);
}

static bool has_returned(struct thread *thread)
{
    return thread->calls && thread_pc(thread) == thread->calls->end.address;
}

static bool has_left(struct thread *thread)
{
    const struct call *call = thread->calls;
    if (!call || thread->state != THREAD_STOPPED || thread_sp(thread) < call->sp_before)
        return false;
    return call->has_frame || thread_sp(thread) > call->sp_before ||
           thread_pc(thread) == loan_own_word(call->loan, call->loan->general.pc_offset);
}

bool thread_undo_call(struct thread *thread)
{
    if (!has_returned(thread))
        calls_drop_left(thread);
    if (!thread->calls)
        return false;
    loan_repay(go_back(thread));
    thread->registers.loaded = 0;
    sleep_note_after_call(thread);
    return true;
}

static bool on_return(struct breakpoint *breakpoint, struct thread *thread)
{
    if (thread->calls && breakpoint == &thread->calls->end && thread->calls->is_orphaned)
        undo(thread);
    return false;
}

static const struct site *site_at_return(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    uint64_t address = 0;
    if (arch->link_register_name)
        thread_read_named_register(thread, arch->link_register_name, &address);
    else
        space_read(thread->process->space, thread_sp(thread), &address, arch->address_size);
    const struct site *site =
        space_find_site(thread->process->space, address & ~(uint64_t)arch->has_thumb_bit);
    return site && site->owners ? site : NULL;
}

/* On 32-bit ARM lldb sets only the link register, unless an argument goes on the stack. */
static bool has_new_link(struct thread *thread, const struct journal_loan *loan)
{
    const char *name = thread->process->arch->link_register_name;
    uint64_t link;
    return name && thread_read_named_register(thread, name, &link) &&
           link != loan_own_word(loan, reg_by_name(thread->process->layout, name)->regset_offset);
}

/* It has a breakpoint of its own from the start: the client's goes when the client does. */
bool call_begin(struct thread *thread, struct journal_loan *loan)
{
    static const struct breakpoint_ops ops = { .hit = on_return, .outlasts_detach = true };
    uint64_t sp_before = loan_own_word(loan, loan->general.sp_offset);
    bool has_frame = thread_sp(thread) < sp_before;
    bool is_call = has_frame || (thread_sp(thread) == sp_before && has_new_link(thread, loan));
    const struct site *site = is_call ? site_at_return(thread) : NULL;
    if (!site)
        return false;
    AUTO_FREE struct call *call = NEW(struct call);
    *call = (struct call){ loan, sp_before, has_frame,
                           .end = { &ops, BREAKPOINT_SOFTWARE, site->address,
                                    .size = site->trap->kind } };
    if (error_discard(breakpoint_insert(thread->process, &call->end)))
        return false;
    if (signals_owed(thread))
        call->signal = signals_describe(thread, thread->last_event.signal);
    int64_t result = sign_extend(loan_own_word(loan, loan->general.result_offset),
                                 8U * thread->process->arch->address_size);
    set_mask(thread, call,
             signals_to_put_off(thread, call, thread->restart || result_is_restart(result)));
    sleep_note_before_call(thread, result);
    call->restart = TAKE(thread->restart);
    loan->return_address = site->address;
    loan->use = LOAN_CALL;
    call->next = thread->calls;
    thread->calls = TAKE(call);
    return true;
}

struct journal_loan *calls_take_finished(struct thread *thread)
{
    if (!has_returned(thread) && !has_left(thread))
        return NULL;
    struct journal_loan *loan = go_back(thread);
    while (has_left(thread)) {
        journal_drop_loan(loan);
        loan = go_back(thread);
    }
    return loan;
}

void calls_drop_left(struct thread *thread)
{
    while (has_left(thread))
        journal_drop_loan(pop(thread));
}

static bool has_crashed(const struct thread *thread)
{
    siginfo_t info;
    return (thread->last_event.kind == EVENT_SIGNAL || thread->pending.kind == EVENT_SIGNAL) &&
           ptrace_get_siginfo(thread->tid, &info) && signal_is_crash(&info);
}

void calls_take_over(struct thread *thread)
{
    calls_drop_left(thread);
    if (has_returned(thread) || (thread->calls && has_crashed(thread))) {
        if (thread->pending.kind == EVENT_SIGNAL)
            thread->pending.kind = EVENT_STOPPED;
        undo(thread);
    }
    for (struct call *call = thread->calls; call; call = call->next)
        call->is_orphaned = true;
}

bool calls_claim_crash(struct thread *thread, const siginfo_t *info)
{
    if (!thread->calls || !thread->calls->is_orphaned || !signal_is_crash(info))
        return false;
    if (!has_returned(thread) && signals_is_caught(thread, info->si_signo))
        return false; /* Some runtimes fault on purpose. */
    undo(thread);
    return true;
}

void calls_check_deadlock(struct thread *thread)
{
    struct call *call = thread->calls;
    if (call && loan_is_deadlocked(call->loan, &call->watch))
        call->loan->use = LOAN_IDLE;
    if (!call || call->loan->use != LOAN_IDLE)
        return;
    if (thread->state == THREAD_STOPPED) {
        undo(thread);
        control_wake(thread->process->control);
    } else if (thread->state == THREAD_RUNNING) {
        thread_interrupt(thread);
    }
}

void calls_free(struct thread *thread)
{
    while (thread->calls)
        journal_drop_loan(pop(thread));
    restart_forget(thread);
}
