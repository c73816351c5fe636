/* The system call that a stop has ended early. All of this is safe in a signal handler. */
#pragma once

#include "stub/linux/host.h"
#include "stub/linux/sleeper.h"

/* Finds the call that a stopped thread has yet to leave. `seen` is how the thread was asleep just
 * before, or NULL; `fd` reads its memory. False if there is none, or if it is in doubt. */
bool interruption_find(pid_t tid, int fd, const struct sleeper *seen, struct syscall_return *found);

/* If the call failed with EINTR, and may be made again, has the kernel do that; the program then
 * sees EINTR only if a signal handler runs first. */
bool interruption_undo(pid_t tid, const struct syscall_return *found);

/* For a thread that has its registers back from a function call. If it was taken out of a sleep, it
 * begins that anew: the kernel's note of how to resume it is lost if the function slept too. */
void interruption_begin_sleep_anew(pid_t tid, int fd);
