/* What a signal-delivery stop means: a breakpoint, the end of a step, or the program's own signal.
 */
#pragma once

#include "stub/control/restart.h"

/* Ends one thread_await_verdict. With a `stopper`, it is as if that breakpoint had voted to stop.
 */
void thread_give_verdict(struct thread *thread, const struct breakpoint *stopper);

/* Has a thread that awaits a verdict report EVENT_STEPPED, as if it had just stepped to its PC. */
void thread_report_step(struct thread *thread);

/* The rest is for run control alone. */

void handle_signal_stop(struct thread *thread, enum restart_stop restart_stop);

/* The thread has done one instruction. */
void handle_step(struct thread *thread);
