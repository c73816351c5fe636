#include "stub/control/sleep.h"

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/pass.h"
#include "stub/control/thread.h"
#include "stub/linux/sleeper.h"

/* A debugger stops its threads often, and asks only when a wait began. */
static bool is_worth_a_look(const struct thread *thread)
{
    return thread->process->control->spares_sleepers ||
           clock_ns(CLOCK_MONOTONIC) - thread->resumed_ns > HARMLESS_DELAY_NS;
}

/* What is learnt here also tells a restart how long the thread has slept, if it is stopped after
 * all. */
void sleep_look(struct thread *thread, bool may_spare)
{
    const struct process *process = thread->process;
    struct caller caller = thread_as_caller(thread);
    struct sleeper sleeper;
    free(TAKE(thread->sleeper));
    if (!process->arch || !is_worth_a_look(thread) || !sleeper_look(&caller, &sleeper))
        return;
    uint64_t judged = sleeper.call.number;
    if (!sleeper.is_fragile || !sleeper_watch(thread->tid, &sleeper) ||
        judged != sleeper.call.number)
        return;
    thread->sleeper = xmemdup(&sleeper, sizeof sleeper, sizeof sleeper);
    if (!may_spare || !process->control->spares_sleepers)
        return;
    thread_set_state(thread, THREAD_ASLEEP);
    pass_leave_behind(thread);
    control_wake(process->control);
}

static void look_again(struct thread *thread)
{
    thread_set_state(thread, THREAD_RUNNING);
    thread_changed(thread);
}

void sleepers_look_again(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->state == THREAD_ASLEEP)
            look_again(thread);
    }
}

void sleepers_notice_waking(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->state == THREAD_ASLEEP && !sleeper_is_still(thread->tid, thread->sleeper))
            look_again(thread);
    }
}

void thread_stop_sleeper(struct thread *thread)
{
    if (thread->state != THREAD_ASLEEP)
        return;
    sleep_look(thread, false);
    thread_interrupt(thread);
    control_expect_stops(thread->process->control);
}
