#include "stub/control/vote.h"

#include <assert.h>

#include "stub/control/registers.h"
#include "stub/control/thread.h"

void votes_note(struct thread *thread, uint64_t pc, enum votes cast)
{
    assert(thread->state == THREAD_STOPPED && thread->pass.way == PASS_NONE);
    struct arrival *arrival = &thread->arrival;
    *arrival = (struct arrival){ pc, arrival->pc == pc ? arrival->votes | cast : cast };
}

void thread_forget_hit(struct thread *thread)
{
    thread->arrival.votes = VOTED_NOWHERE;
}

void votes_keep_if_at(struct thread *thread, uint64_t pc)
{
    if (thread->arrival.pc != pc)
        thread_forget_hit(thread);
}

void thread_skip_hit(struct thread *thread)
{
    if (thread->state == THREAD_STOPPED)
        votes_note(thread, thread_pc(thread), VOTED_AT_SITE);
}

uint64_t thread_await_verdict(struct thread *thread)
{
    assert(thread->state == THREAD_STOPPED);
    if (thread->awaited.count++ == 0)
        thread->awaited.ticket = ++thread->process->control->serial;
    return thread->awaited.ticket;
}

struct thread *control_find_waiting(const struct control *control, pid_t tid, uint64_t ticket)
{
    struct thread *thread = thread_lookup(control, tid);
    return thread && thread->awaited.count && thread->awaited.ticket == ticket ? thread : NULL;
}
