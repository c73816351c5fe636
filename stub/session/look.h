/* Taking a program's snapshot: the process is stopped only while it is copied. */
#pragma once

#include "stub/session/program.h"

enum hold {
    HOLD_NONE,
    HOLD_AWAKE, /* Keep the process stopped until program_let_go, but for its sleepers. */
    HOLD_ALL,
};

/* Replaces the snapshot by one of the thread `only_tid`, or of all for 0. An untraced process is
 * attached to for that long; there, a thread whose system call a stop would disturb is left asleep
 * and has few registers. What is read later from a process that runs on counts in view->live_reads.
 * Does nothing for a core. */
MUST_USE struct error *program_look(struct program *program, pid_t only_tid, enum hold hold);

/* Whether a hold has reached the program's `max_hold_ns`. An untraced process then runs on of
 * itself, so what has been read since is of no one moment. */
bool program_hold_is_over(const struct program *program);

/* Accepts a program that is not held. */
void program_end_hold(struct program *program);

/* The same, and drops the snapshot's threads and copies. */
void program_let_go(struct program *program);

/* For how long the last look has stopped the process; false if it did not. */
bool program_pause_ns(const struct program *program, uint64_t *pause_ns);
