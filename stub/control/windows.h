/* Opening and closing windows: writing a jump over the program's code, and taking it away.
 *
 * Each step leaves a program that runs right, so dwstub may die between any two. */
#pragma once

#include "stub/control/space.h"

enum rewiring {
    REWIRING_DONE,
    REWIRING_UNSETTLED, /* A thread is being stopped for it: try again when it has. */
    REWIRING_BLOCKED,   /* A thread is in the way: let the process run a little. */
    REWIRING_FAILED,    /* The code is not what was expected, or cannot be written. */
};

/* For a settled process: makes these the open windows, and closes all others. `wanted` has
 * const struct trampoline *, by their windows' addresses. Threads and signal frames that are among
 * a window's instructions are moved to its trampoline. */
MUST_USE enum rewiring process_rewire(struct process *process, const UT_array *wanted);

/* Takes every stopped thread out of any trampoline, back to before the hit that it is in. */
void process_leave_trampolines(struct process *process);

/* The rest is for run control alone. */

/* For a settled process: closes every window, unless a dwstub that is alive owns them. Those that
 * the program's unwinder needs stay while a thread is in dwstub's code. */
void windows_sweep(struct process *process);

/* Closes any window that lies on these bytes, while threads may run. A site that it has stood in
 * for gets its trap back. */
void windows_make_way(struct space *space, uint64_t address, size_t size);

/* Before a thread is resumed: closes a window that it has been put inside, or is to step in. */
void windows_clear_path(struct thread *thread, bool steps);
