#include "stub/control/sleep.h"

#include "base/alloc.h"
#include "stub/control/agenda.h"
#include "stub/control/pass.h"
#include "stub/control/thread.h"
#include "stub/linux/procfs.h"
#include "stub/linux/sleeper.h"

static void remember(struct thread *thread, const struct sleeper *sleeper)
{
    free(thread->sleeper);
    thread->sleeper = sleeper ? xmemdup(sleeper, sizeof *sleeper, sizeof *sleeper) : NULL;
}

/* What is learnt here also serves a restart, if the thread is stopped after all: how long it has
 * slept and, on ARM, that it really is in that call. */
void sleep_look(struct thread *thread, bool may_spare)
{
    const struct process *process = thread->process;
    bool spares = process->control->spares_sleepers;
    struct caller caller = thread_as_caller(thread);
    struct sleeper sleeper = { 0 };
    remember(thread, NULL);
    if (!process->arch || !(spares || process->arch->rewinds_syscalls_early))
        return;
    if (!(spares ? sleeper_look(&caller, &sleeper)
                 : procfs_read_syscall(thread->tid, &sleeper.call)))
        return;
    struct syscall judged = sleeper.call;
    if (sleeper.is_fragile &&
        (!sleeper_watch(thread->tid, &sleeper) || judged.number != sleeper.call.number))
        return;
    remember(thread, &sleeper);
    if (!may_spare || !sleeper.is_fragile)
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
