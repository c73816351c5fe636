#include "stub/control/trap.h"

#include <string.h>

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/atomic.h"
#include "stub/control/breakpoint.h"
#include "stub/control/busy.h"
#include "stub/control/call.h"
#include "stub/control/detour.h"
#include "stub/control/edit.h"
#include "stub/control/fork.h"
#include "stub/control/pass.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/restart.h"
#include "stub/control/signals.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"
#include "stub/control/vote.h"
#include "stub/control/watch.h"

static bool is_quiet(const struct thread *thread, int signal)
{
    const struct process *process = thread->process;
    if (process->hidden || process->phase == PHASE_LAUNCHING || process_is_ending(process))
        return true;
    return process->control->policy.quiet_signals & SIGNAL_BIT(signal) &&
           thread->resume.intent != INTENT_STEP;
}

/* gdb has a function that it calls return to a breakpoint on the stack, which cannot be executed.
 * That fault is gdb's to see, even if the program's own are passed on. */
static bool is_fault_at_trap(struct thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SIGSEGV || !signal_is_fault(info) || !process_is_visible(thread->process))
        return false;
    const struct site *site = space_find_site(thread->process->space, thread_pc(thread));
    return site && site->owners && (uint64_t)info->si_addr == site->address;
}

static void handle_program_signal(struct thread *thread, const siginfo_t *info)
{
    /* The instruction cannot go on until the handler has run, so there is nothing to wait for. */
    if (signal_is_fault(info))
        thread_forget_hit(thread);
    if (calls_claim_crash(thread, info) || (!signal_is_fault(info) && signals_claim(thread, info)))
        return;
    bool at_trap = is_fault_at_trap(thread, info);
    if (is_quiet(thread, info->si_signo) && !at_trap)
        signals_add(thread, info->si_signo);
    else
        thread_post(thread, (struct event){ EVENT_SIGNAL, .signal = info->si_signo,
                                            .at_breakpoint = at_trap });
}

static void vote_at(struct site *site, struct thread *thread, struct event *event)
{
    votes_note(thread, site->address, VOTED_AT_SITE);
    breakpoints_vote(site, thread, event);
}

static void observe_step(struct thread *thread)
{
    if (thread->observer && !thread->observer->stepped(thread->observer, thread))
        thread_observe_steps(thread, NULL);
}

/* A step that lands on a site has arrived there. gdb would lift its own breakpoint to go on, and
 * the other owners would never hear of it. */
static void conclude_step(struct thread *thread)
{
    struct event event = { .kind = EVENT_STEPPED };
    uint64_t pc = thread_pc(thread);
    struct site *site = space_find_site(thread->process->space, pc);
    if (site && site->owners && thread->arrival.votes == VOTED_NOWHERE)
        vote_at(site, thread, &event);
    if (event.at_breakpoint || pc < thread->resume.range_start || pc >= thread->resume.range_end)
        thread_post(thread, event);
}

void handle_step(struct thread *thread)
{
    observe_step(thread);
    if (thread->resume.intent == INTENT_STEP)
        conclude_step(thread);
}

void thread_report_step(struct thread *thread)
{
    if (thread->resume.intent == INTENT_STOP || thread->pending.kind)
        return;
    thread_set_intent(thread, INTENT_STEP);
    conclude_step(thread);
}

void thread_give_verdict(struct thread *thread, const struct breakpoint *stopper)
{
    struct event event = thread->pending;
    thread->awaited.count--;
    thread_changed(thread);
    control_wake(thread->process->control);
    if (!stopper || event.at_breakpoint || (event.kind && event.kind != EVENT_STEPPED))
        return;
    thread->pending_voter = stopper->ops;
    thread_post(thread, (struct event){ event.kind ?: EVENT_BREAKPOINT, .at_breakpoint = true,
                                        .breakpoint_type = stopper->type,
                                        .breakpoint_address = stopper->address });
}

static void post_if_voted(struct thread *thread, struct event event)
{
    event.kind = EVENT_BREAKPOINT;
    if (event.at_breakpoint)
        thread_post(thread, event);
}

/* A site without owners counts too, unless a trap of the program's or the client's is there now. */
static bool is_our_trap(const struct site *site)
{
    return site && (site->armed || !memory_holds(site->space->memory.fd, site->address,
                                                 site->trap->bytes, site->trap->size));
}

/* The client may have written the trap itself, and then expects what it would of a Z0. */
static bool claims_foreign_trap(const struct thread *thread, uint64_t address)
{
    const struct process *process = thread->process;
    const struct trap *trap = process->arch->traps;
    return process->control->policy.rewinds_foreign_traps && process_is_visible(process) &&
           (process->arch->trap_advance == 0 ||
            memory_holds(process->space->memory.fd, address, trap->bytes, trap->size));
}

/* The end of a step is also where watchpoints that trapped before their access have their say. */
static void end_step(struct thread *thread, struct event *event)
{
    if (thread->watched_early && !thread->atomic_retry) {
        AUTO_FREE struct debug_slots *hit = TAKE(thread->watched_early);
        watchpoints_vote(hit, thread, event);
    }
    if (event->at_breakpoint)
        observe_step(thread);
    else
        handle_step(thread);
}

static void hit_site(struct site *site, struct thread *thread, struct event *event)
{
    if (site->space->lock == SPACE_SEALED) {
        fork_drop_trapped_pages(thread);
    } else if (restart_is_repeating(thread)) {
        thread_skip_hit(thread);
    } else {
        if (site->owners)
            atomic_expect_retry(thread, false);
        vote_at(site, thread, event);
        busy_note_hit(site, thread, event->at_breakpoint || thread->awaited.count);
    }
}

/* Not from thread_pc: a hop may begin just behind the trap, and a thread there is taken to be at
 * the hop's window. */
static uint64_t address_of_trap(struct thread *thread)
{
    uint64_t pc = thread->process->space->areas.first ? thread_true_pc(thread) : thread_pc(thread);
    return pc - thread->process->arch->trap_advance;
}

static void handle_trap_instruction(struct thread *thread, const siginfo_t *info)
{
    uint64_t tested = busy_take_trap(thread);
    uint64_t address = tested ?: address_of_trap(thread);
    struct site *site = space_find_site(thread->process->space, address);
    bool ours = tested || is_our_trap(site);
    bool ends_step = atomic_step_finish(thread, address);
    bool stops_client = !ours && claims_foreign_trap(thread, address);
    journal_get()->rewound_pc = ours ? address : 0;
    pass_end(thread);
    atomic_step_end(thread);
    if ((ours || stops_client) && thread->process->arch->trap_advance)
        thread_set_pc(thread, address);
    journal_get()->receipt.si_pid = 0;

    struct event event = { .at_breakpoint = stops_client, .breakpoint_address = address };
    thread->pending_voter = NULL;
    if (ends_step)
        end_step(thread, &event);
    else if (ours && site)
        hit_site(site, thread, &event);
    else if (!ours && !stops_client && !edit_claims_trap(thread, address))
        handle_program_signal(thread, info);
    post_if_voted(thread, event);
}

/* The instruction has yet to run. True if the vote is to wait for that: because the client wants to
 * see the access done, or because only the next try of an exclusive store will make it. */
static bool note_early_trap(struct thread *thread, const struct debug_slots *hit)
{
    votes_note(thread, thread_pc(thread), VOTED_IN_HARDWARE);
    bool will_retry = atomic_expect_retry(thread, true);
    if (hit->count == 0 || !is_watchpoint(hit->slots[0].type))
        return false;
    if (!will_retry)
        atomic_forget_retry(thread);
    free(TAKE(thread->watched_early));
    if (will_retry || thread->process->control->policy.finishes_watched_accesses)
        thread->watched_early = xmemdup(hit, sizeof *hit, sizeof *hit);
    return thread->watched_early;
}

static void handle_debug_trap(struct thread *thread, const siginfo_t *info, enum trap_cause cause)
{
    struct event event = { 0 };
    struct debug_slots hit = watch_find_hits(thread, info);
    if (cause == TRAP_CAUSE_DEBUG_REGISTER && thread->process->arch->hardware_traps_again &&
        note_early_trap(thread, &hit))
        return;
    watchpoints_vote(&hit, thread, &event);
    if (cause != TRAP_CAUSE_DEBUG_REGISTER)
        end_step(thread, &event);
    post_if_voted(thread, event);
}

/* A fault that names its instruction must name the original, not the detour. */
static void correct_fault_address(struct thread *thread, siginfo_t *info)
{
    const struct detour *detour = thread->pass.detour;
    if (detour && signal_is_fault(info) && (uint64_t)info->si_addr == detour->address) {
        info->si_addr = (void *)detour->origin;
        ptrace_set_siginfo(thread->tid, info);
    }
}

/* The program can set its own trace flag, or send itself a SIGTRAP that claims anything. */
static enum trap_cause classify(const struct thread *thread, const siginfo_t *info)
{
    enum trap_cause cause = info->si_signo == SIGTRAP ? host_trap_cause(info) : TRAP_CAUSE_SENT;
    bool is_step = cause == TRAP_CAUSE_STEP || cause == TRAP_CAUSE_HANDLER_ENTRY;
    if ((is_step && !thread_is_stepping(thread)) ||
        (cause == TRAP_CAUSE_DEBUG_REGISTER && !thread->debug_slots))
        return TRAP_CAUSE_SENT;
    return cause;
}

/* The signals by which a write fails come with a count that is truly short. */
static bool can_cut_call_short(const siginfo_t *info, enum trap_cause cause)
{
    return cause == TRAP_CAUSE_SENT && !signal_is_fault(info) && info->si_signo != SIGPIPE &&
           info->si_signo != SIGXFSZ;
}

void handle_signal_stop(struct thread *thread, enum restart_stop restart_stop)
{
    siginfo_t info;
    if (!ptrace_get_siginfo(thread->tid, &info) || siginfo_is_ptrace_event(&info)) {
        thread_set_state(thread, THREAD_STOPPING); /* It has been killed meanwhile. */
        return;
    }
    enum trap_cause cause = classify(thread, &info);
    if (cause == TRAP_CAUSE_INSTRUCTION) {
        handle_trap_instruction(thread, &info);
        return;
    }
    correct_fault_address(thread, &info);
    pass_end(thread);
    atomic_step_end(thread);
    if (cause == TRAP_CAUSE_HANDLER_ENTRY)
        thread->stop_place = IN_OTHER_STOP;
    restart_note_stop(thread, can_cut_call_short(&info, cause) ? RESTART_AT_SIGNAL : restart_stop);
    if (cause == TRAP_CAUSE_SENT)
        handle_program_signal(thread, &info);
    else
        handle_debug_trap(thread, &info, cause);
}
