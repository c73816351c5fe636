/* LeakSanitizer traces its own program for its check at the exit, and fails the program if that has
 * a tracer already. These run on the loop. */
#pragma once

#include "stub/control/control.h"

/* Whether the executable was linked with it, alone or in AddressSanitizer. */
bool process_has_leak_checker(struct process *process);

/* For a thread at the entry of a system call: whether that starts the checker's tracer. */
bool thread_starts_leak_check(struct thread *thread, uint64_t syscall);
