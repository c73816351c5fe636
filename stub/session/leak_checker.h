/* LeakSanitizer traces its own program for its check at the exit, and fails the program if that has
 * a tracer already. These run on the loop. */
#pragma once

#include "stub/control/control.h"

/* For a thread at the entry of a system call: whether that starts the checker's tracer. */
bool thread_starts_leak_check(struct thread *thread, uint64_t syscall);

/* Has EVENT_SYSCALL_ENTRY tell of the calls that may, if the process has a checker. */
void process_await_leak_check(struct process *process);
