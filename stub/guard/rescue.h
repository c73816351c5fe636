/* The detach of last resort. It trusts nothing but the journal and the kernel, and allocates
 * nothing, so that it works in the handler of a crash. */
#pragma once

#include <stdbool.h>

/* Whether the journal lists a process that has to survive. */
bool rescue_is_needed(void);

/* Whether it lists one that has traps in memory which is closed to dwstub. Only run control can get
 * such a process past them. */
bool rescue_would_leave_traps(void);

enum rescuer {
    RESCUER_TRACER, /* The thread that traces them. */
    RESCUER_GUARD,  /* Their tracer has died. They are running, so a trap may get there first. */
};

/* Lifts the traps, then repairs and releases each thread. One that is asleep and needs no repair is
 * left for the caller's exit to release.
 *
 * It waits for as long as a thread runs a function for a client, or cannot stop. If that is more
 * than a moment, it first calls `before_long_wait`, unless that is NULL. */
void rescue(enum rescuer rescuer, void (*before_long_wait)(void));
