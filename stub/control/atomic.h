/* Load-exclusive sequences. A trap inside one makes its store fail, and the program then tries
 * again, so a thread that traps on every try goes round for ever. Two things prevent that: a step
 * that starts at the load runs the sequence whole, and the try after a trap meets no trap. */
#pragma once

#include "stub/control/model.h"

/* If a single step cannot get the thread anywhere, puts traps where it is to stop instead. */
bool atomic_step_begin(struct thread *thread);

/* The thread has trapped at `pc`: whether that was the end of such a step. */
bool atomic_step_finish(struct thread *thread, uint64_t pc);

/* At any stop: takes those traps out. */
void atomic_step_end(struct thread *thread);

/* The thread has trapped at its PC. If that is inside an exclusive sequence, sees to it that its
 * next try gets through, and is true. `in_hardware` turns the debug registers off for that try. */
bool atomic_expect_retry(struct thread *thread, bool in_hardware);
void atomic_forget_retry(struct thread *thread);
