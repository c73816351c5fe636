#include "stub/control/schedule.h"

#include "base/clock.h"
#include "base/log.h"
#include "stub/control/agenda.h"
#include "stub/control/atomic.h"
#include "stub/control/busy.h"
#include "stub/control/detach.h"
#include "stub/control/edit.h"
#include "stub/control/pass.h"
#include "stub/control/process.h"
#include "stub/control/remove.h"
#include "stub/control/restart.h"
#include "stub/control/signals.h"
#include "stub/control/sleep.h"
#include "stub/control/thread.h"
#include "stub/control/trap.h"
#include "stub/control/watch.h"
#include "stub/control/windows.h"
#include "stub/linux/procfs.h"

static bool is_held_by_process(const struct thread *thread)
{
    const struct process *process = thread->process;
    if (process->phase == PHASE_ESCORTING)
        return !thread_has_errand(thread);
    if (process->phase != PHASE_TRACED)
        return process->phase != PHASE_LAUNCHING;
    /* Nothing could repair a child for which the journal has no room yet. */
    return process->pauses || process_is_held_for_report(process) ||
           (process->outlives_dwstub && !process->journal_entry);
}

bool thread_may_run(const struct thread *thread)
{
    const struct thread *stepper = thread->process->space->stepper;
    return thread->resume.intent != INTENT_STOP && !thread->pending.kind && !thread->owed_stop &&
           !thread_is_unannounced(thread) && !thread->vfork_child && !thread->awaited.count &&
           !is_held_by_process(thread) && (!stepper || stepper == thread);
}

static bool stays_in_group_stop(const struct thread *thread)
{
    const struct process *process = thread->process;
    return thread->stop_place == IN_GROUP_STOP &&
           (process->control->policy.obeys_job_control || process_is_ending(process));
}

static void let_go(struct thread *thread, enum resume_mode mode, int signal)
{
    log_debug(LOG_THREADS, "resuming %d: mode %d, signal %d, pass %d", thread->tid, mode, signal,
              thread->pass.way);
    if (thread->owes_group_stop)
        ptrace_interrupt(thread->tid);
    thread->owes_group_stop = false;
    thread->keeps_sleep_note &= mode == RESUME_TO_SYSCALL;
    thread->lifts_at_resume = thread->process->space->lifts;
    thread->resumed_ns = clock_ns(CLOCK_MONOTONIC);
    ptrace_resume(thread->tid, mode, signal);
    thread->resumed_with = mode;
    thread_set_state(thread, THREAD_RUNNING);
}

static enum resume_mode wanted_mode(const struct thread *thread)
{
    if (thread->resume.intent == INTENT_STEP || thread->observer)
        return RESUME_STEP;
    bool needs_exit_stop = thread->restart || thread->stop_place == IN_INTERRUPTED_ENTRY_STOP;
    bool needs_entry_stop = thread->calls && thread->keeps_sleep_note;
    return thread_catches_syscalls(thread) || needs_exit_stop || needs_entry_stop
               ? RESUME_TO_SYSCALL
               : RESUME_CONTINUE;
}

static void resume(struct thread *thread)
{
    edit_repair(thread);
    watch_sync(thread);
    if (stays_in_group_stop(thread)) {
        pass_end(thread);
        let_go(thread, RESUME_LISTEN, 0);
        return;
    }
    restart_prepare(thread);
    busy_prepare_signals(thread);
    windows_clear_path(thread, wanted_mode(thread) == RESUME_STEP);
    enum pass_start start = pass_begin(thread);
    if (start == PASS_EMULATED) {
        handle_step(thread);
        thread_changed(thread);
    }
    if (start != PASS_READY)
        return;

    enum resume_mode mode = wanted_mode(thread);
    if ((mode == RESUME_STEP || thread->debug_slots) && thread->process->journal_entry)
        thread->process->journal_entry->has_armed_threads = true;
    int signal = 0;
    if (thread->pass.way == PASS_NONE)
        signal = signals_deliver(thread);
    else
        mode = pass_resume_mode(thread, mode);
    if (mode == RESUME_STEP && !signal && atomic_step_begin(thread))
        mode = RESUME_CONTINUE;
    let_go(thread, mode, signal);
}

static void hold(struct thread *thread)
{
    if (thread->process->space->stepper == thread && thread->state == THREAD_STOPPED)
        pass_end(thread);
    if (thread->owed_stop && !thread->pending.kind && !thread->awaited.count) {
        thread_post(thread, (struct event){ .kind = thread->owed_stop });
        thread->owed_stop = EVENT_NONE;
    }
}

/* Whether it is not enough that the thread stays asleep. */
static bool needs_real_stop(const struct thread *thread)
{
    return thread->settings_generation != thread->process->settings_generation ||
           restart_is_overdue(thread);
}

/* In a step-over, one that woke could miss the trap that is lifted. */
static bool may_stay_asleep(const struct thread *thread)
{
    return !needs_real_stop(thread) && !thread->process->space->stepper &&
           !thread_is_stepping(thread) && !thread->debug_slots && !thread->withheld_mask &&
           !thread->signals && !thread->owed_stop;
}

static bool needs_interrupt(const struct thread *thread)
{
    if (thread->state == THREAD_ASLEEP)
        return !thread_may_run(thread) && !may_stay_asleep(thread);
    return thread->state == THREAD_RUNNING && (!thread_may_run(thread) || needs_real_stop(thread));
}

/* All are looked at before the first is interrupted, which keeps the program's pause short. */
static void look_for_sleepers(struct control *control)
{
    struct thread *thread;
    DL_FOREACH2(control->changed, thread, changed_next) {
        if (thread->state == THREAD_ASLEEP && (thread_may_run(thread) || !may_stay_asleep(thread)))
            thread_set_state(thread, THREAD_RUNNING);
        if (needs_interrupt(thread))
            sleep_look(thread, may_stay_asleep(thread));
    }
}

/* Returns whether it interrupted the thread. */
static bool look_at(struct thread *thread)
{
    if (needs_interrupt(thread)) {
        thread_interrupt(thread);
        return true;
    }
    bool runs = thread_may_run(thread);
    if (thread->state == THREAD_STOPPED && runs)
        resume(thread);
    else if (thread->state == THREAD_STOPPED || (thread->state == THREAD_STALLED && !runs))
        hold(thread);
    return false;
}

/* Step-overs go first, or threads would be resumed only to be interrupted again. */
static void start_step_overs(struct control *control)
{
    struct thread *thread;
    DL_FOREACH2(control->changed, thread, changed_next) {
        if (thread->arrival.votes != VOTED_NOWHERE && thread->state == THREAD_STOPPED &&
            thread_may_run(thread) && !stays_in_group_stop(thread))
            pass_claim_step_over(thread);
    }
    for (struct process *process = control->processes; process; process = process->next) {
        if (process->space->stepper)
            thread_changed(process->space->stepper);
    }
}

void schedule(struct control *control)
{
    bool interrupted = false;
    start_step_overs(control);
    look_for_sleepers(control);
    while (control->changed) {
        struct thread *thread = control->changed;
        DL_DELETE2(control->changed, thread, changed_prev, changed_next);
        thread->changed_prev = NULL;
        interrupted |= look_at(thread);
    }
    if (interrupted)
        control_expect_stops(control);
}

/* During an attach, a thread that is not traced yet can exec and take the leader's id. */
static bool was_replaced(const struct thread *thread)
{
    struct procfs_status status;
    return thread->process->phase != PHASE_TRACED && procfs_read_status(thread->tid, &status) &&
           status.tracer != gettid();
}

/* A thread in uninterruptible sleep stops when it wakes, before it runs any of the program's code.
 * Until then it is as good as stopped, though it has no registers to show. */
void schedule_find_stalls(struct loop_timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, stall_timer);
    for (struct thread *thread = control->threads; thread; thread = thread->hh.next) {
        struct procfs_stat stat;
        if (thread->state != THREAD_STOPPING || !procfs_read_stat(thread->tid, &stat))
            continue;
        if (stat.state == 'Z' || was_replaced(thread))
            thread_retire(thread);
        else if (stat.state == 'D')
            thread_set_state(thread, THREAD_STALLED);
        else
            control_expect_stops(control);
        thread_changed(thread);
    }
    control_wake(control);
}
