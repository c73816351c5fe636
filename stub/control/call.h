/* Function calls that a client makes in the program.
 *
 * The function returns to a breakpoint, from where only the client can bring the thread back. If
 * the client is lost, run control does that in its place. The function is left to finish first,
 * even past a detach, since it may hold a lock; only one that has crashed or is deadlocked is
 * abandoned. */
#pragma once

#include "stub/control/model.h"

/* Ends the stopped thread's innermost call, whether that has returned or not, and gives it back the
 * registers and the signal that it had before. False if it has left the call by itself. */
bool thread_undo_call(struct thread *thread);

/* The client is gone, or will not see the calls to their end. */
void calls_take_over(struct thread *thread);

/* The rest is for run control alone. */

/* For a borrowed thread that the client resumes. If that begins a call, takes over the loan. */
bool call_begin(struct thread *thread, struct journal_loan *loan);

/* If the stopped thread's innermost call has returned, or the client has moved the thread out of
 * it, ends it and hands over its loan. Else NULL. */
struct journal_loan *calls_take_finished(struct thread *thread);

/* Forgets the calls that a stopped thread has left by longjmp or an exception. */
void calls_drop_left(struct thread *thread);

/* Whether a signal only ends the call of such a client: as a crash in the function, or as its
 * return to a stack that cannot be executed. */
bool calls_claim_crash(struct thread *thread, const siginfo_t *info);

/* Call it now and then for a thread that is traced only for its call. */
void calls_check_deadlock(struct thread *thread);

void calls_free(struct thread *thread);
