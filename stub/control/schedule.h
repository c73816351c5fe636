/* Decides which threads run. */
#pragma once

#include "stub/control/model.h"

/* Makes each changed thread run or stop, as its intent and what holds it say. No other code lets a
 * thread run the program's instructions. */
void schedule(struct control *control);

/* Whether its intent is to run, and nothing holds it. */
bool thread_may_run(const struct thread *thread);

/* The callback of `stall_timer`. */
void schedule_find_stalls(struct loop_timer *timer);
