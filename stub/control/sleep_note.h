/* A sleep across a function that a client calls in its thread. The kernel keeps one note of how to
 * resume a sleep, which is lost if the function sleeps too. To know that, a thread stops at system
 * calls for as long as it `keeps_sleep_note`. */
#pragma once

#include "stub/control/model.h"

/* The rest is for run control alone. */

/* `result` is what the thread's register for results held before the call. */
void sleep_note_before_call(struct thread *thread, int64_t result);

/* At a system call's entry. */
void sleep_note_see_entry(struct thread *thread);

/* Once the thread has its registers back. Without the note, the sleep begins anew. */
void sleep_note_after_call(struct thread *thread);
