/* Undoing, by the journal alone, what dwstub has done to one thread. Safe in a signal handler. */
#pragma once

#include "stub/guard/journal.h"
#include "stub/linux/memory.h"

struct stopped_thread {
    const struct journal_process *process;
    struct memory memory; /* Its tid is the thread's. */
    siginfo_t stop;
    bool is_unhandled; /* Run control has not dealt with this stop. */
};

/* Whether the journal has an entry about this thread in particular. */
bool repair_is_owed(pid_t tid);

/* If the repair cannot be made at this stop, resumes the thread towards a better one. */
bool repair_seek_better_stop(const struct stopped_thread *thread);

/* Puts back the thread's PC, registers, debug registers, system call and signals. A function call
 * that is still running keeps its loan. Returns the signal to resume the thread with, or 0. */
int repair_thread(struct stopped_thread *thread);
