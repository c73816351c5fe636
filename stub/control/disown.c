#include "stub/control/disown.h"

#include "stub/control/agenda.h"
#include "stub/control/breakpoint.h"
#include "stub/control/call.h"
#include "stub/control/completion.h"
#include "stub/control/edit.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/signals.h"
#include "stub/control/sleep.h"
#include "stub/control/space.h"
#include "stub/control/thread.h"

bool process_shares_with_staying(const struct process *process)
{
    for (const struct process *other = process->control->processes; other; other = other->next) {
        if (other != process && other->space == process->space && !other->hidden &&
            other->phase == PHASE_TRACED)
            return true;
    }
    return false;
}

/* gdb moves a thread past a trap of the program's own, whose handler would then never run. */
static void repeat_own_trap(struct thread *thread)
{
    const struct arch *arch = thread->process->arch;
    const struct event *last = &thread->last_event;
    uint8_t code[TRAP_MAX_SIZE];
    if (last->kind == EVENT_BREAKPOINT && arch->trap_advance &&
        thread_true_pc(thread) == last->breakpoint_address + arch->trap_advance &&
        space_read(thread->process->space, last->breakpoint_address, code, arch->traps->size) &&
        memcmp(code, arch->traps->bytes, arch->traps->size) == 0 &&
        signals_is_caught(thread, SIGTRAP))
        thread_set_pc(thread, last->breakpoint_address);
}

void thread_lose_client(struct thread *thread)
{
    thread->owed_stop = EVENT_NONE;
    thread->extra_events = 0;
    edit_take_over(thread);
    calls_take_over(thread);
    repeat_own_trap(thread);
}

void thread_drop_event(struct thread *thread)
{
    struct event event = thread_take_event(thread);
    struct thread *child = thread_lookup(thread->process->control, event.child_tid);
    if (event_signal(&event))
        signals_add(thread, event.signal);
    if (child && child->process == thread->process) {
        child->announcement = ANNOUNCED;
        thread_set_intent(child, thread->resume.intent ? INTENT_CONTINUE : INTENT_STOP);
    } else if (child && child->process->phase == PHASE_TRACED) {
        process_disown(child->process);
    }
}

void thread_keep_signals(struct thread *thread)
{
    if (signals_owed(thread))
        signals_add(thread, thread->last_event.signal);
    thread->last_event = (struct event){ 0 };
    thread_drop_event(thread);
}

static void leave_client(struct process *process)
{
    process_announce_pauses(process, true);
    breakpoints_clear(process, false);
    process->catches_syscalls = false;
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        thread_lose_client(thread);
        thread_keep_signals(thread);
        thread_observe_steps(thread, NULL);
        thread->awaited.count = 0;
        thread->announcement = ANNOUNCED;
        thread_set_intent(thread, INTENT_CONTINUE);
    }
    control_wake(process->control);
}

void detach_begin(struct process *process)
{
    process_set_phase(process, PHASE_DETACHING);
    leave_client(process);
    if (!process_shares_with_staying(process))
        breakpoints_clear(process, true);
    if (process->space->lifts > 0) /* Only one that is asleep now cannot have met a trap. */
        sleepers_look_again(process);
}

/* Untraced, it would die on the traps that the other process keeps. */
void process_disown(struct process *process)
{
    if (!process_shares_with_staying(process)) {
        detach_begin(process);
        return;
    }
    process->hidden = process->outlives_dwstub = true;
    process_journal(process);
    leave_client(process);
    control_complete(process, false, NULL);
}
