/* The detach of last resort. It trusts nothing but the journal and the kernel, and allocates
 * nothing, so that it works in the handler of a crash. */
#pragma once

#include <stdbool.h>

/* Whether the journal lists a process that has to survive. */
bool rescue_is_needed(void);

enum rescuer {
    RESCUER_TRACER, /* The thread that traces them. */
    RESCUER_GUARD,  /* Their tracer has died. They are running, so a trap may get there first. */
};

/* Repairs and releases each of them. A sleeping thread may be left for the caller's exit to
 * release. True if threads are left that run a function for a client. */
bool rescue(enum rescuer rescuer);

/* Waits for those functions to return, and releases their threads. */
void rescue_finish_calls(enum rescuer rescuer);
