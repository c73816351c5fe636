#include "stub/control/check.h"

#include <assert.h>

#include "stub/control/early.h"
#include "stub/control/process.h"
#include "stub/control/schedule.h"
#include "stub/control/thread.h"

static void check_site(const struct site *site, const struct space *space)
{
    assert(site->space == space);
    assert(!site->armed || site->journal_entry->armed); /* Or a crash would leave the trap. */
    assert(site->plan != PLAN_DETOUR || site->detour);
    for (const struct breakpoint *owner = site->owners; owner; owner = owner->next)
        assert(owner->site == site && owner->address == site->address);
}

static void check_space(const struct space *space)
{
    assert(!space->lifted || space->stepper);
    assert(!space->stepper || space->stepper->process->space == space);
    const struct site *previous = NULL;
    ARRAY_EACH(struct site *, site, &space->sites) {
        assert(!previous || previous->address < (*site)->address);
        check_site(previous = *site, space);
    }
}

static void check_thread(const struct thread *thread)
{
    const struct space *space = thread->process->space;
    assert(thread_lookup(thread->process->control, thread->tid) == thread);
    assert((thread->pending.kind != EVENT_NONE) == (thread->pending_prev != NULL));
    assert((thread->pass.way == PASS_DETOUR) == (thread->pass.detour != NULL));
    assert(thread->pass.way != PASS_STEP_OVER || (space->stepper == thread && space->lifted));
    /* Another thread that ran now would miss the lifted trap. */
    assert(!space->lifted || space->stepper == thread || thread->state != THREAD_RUNNING);
    if (thread->state != THREAD_STOPPED)
        return;
    assert(thread->pass.way == PASS_NONE && !thread->withheld_mask && !thread->atomic_step);
    assert(!thread->registers.dirty);
    /* No thread is forgotten: one that may run either runs, or waits to step over a site. */
    assert(!thread_may_run(thread) || space->stepper == thread ||
           loop_timer_is_running(&thread->process->control->turn_timer));
}

/* Returns how many threads it has. */
static size_t check_process(const struct process *process)
{
    size_t count = 0, unsettled = 0, users = 0;
    for (const struct thread *thread = process->threads; thread; thread = thread->next, count++) {
        assert(thread->process == process);
        unsettled += thread_is_unsettled(thread);
        check_thread(thread);
    }
    assert(process->unsettled == unsettled);
    for (const struct process *other = process->control->processes; other; other = other->next)
        users += other->space == process->space;
    assert(process->space->users == users);
    assert(!process->pauses || !process_is_ending(process));
    check_space(process->space);
    return count;
}

void control_check(const struct control *control)
{
    size_t threads = 0;
    for (const struct process *process = control->processes; process; process = process->next)
        threads += check_process(process);
    assert(HASH_COUNT(control->threads) == threads);
    /* No new thread begins with one, so it would be that of a thread which was forgotten. */
    for (const struct early_stop *early = control->early_stops; early; early = early->next)
        assert(early->stop.kind != STOP_SIGNAL);
    assert(!control->changed && !control->collecting);
}
