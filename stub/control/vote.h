/* Whose votes a thread has had at its present address, so that one arrival is one hit. Votes are
 * added while it stays there, and all go when it moves on. */
#pragma once

#include "stub/control/model.h"

/* Makes the thread hit the breakpoint at its PC again when it resumes. */
void thread_forget_hit(struct thread *thread);

/* The reverse: it passes a software breakpoint at its PC as if it had hit it. */
void thread_skip_hit(struct thread *thread);

/* For a `hit` or `stepped` callback that cannot decide at once. The thread stays stopped, and no
 * event of its own is reported, until thread_give_verdict in trap.h. Returns a ticket for that. */
uint64_t thread_await_verdict(struct thread *thread);

/* The thread, if it still waits for that verdict: it may have exited or been let go. */
struct thread *control_find_waiting(const struct control *control, pid_t tid, uint64_t ticket);

/* The rest is for run control alone. */

/* Adds to the votes at `pc`; any at another address go. */
void votes_note(struct thread *thread, uint64_t pc, enum votes cast);

/* The thread has been seen at `pc`. */
void votes_keep_if_at(struct thread *thread, uint64_t pc);

static inline bool has_voted(const struct thread *thread, enum votes where)
{
    return thread->arrival.votes & where;
}
