/* The detach of last resort. It trusts nothing but the journal and the kernel, and allocates
 * nothing, so that it works in the handler of a crash. */
#pragma once

#include <stdbool.h>

/* Whether the journal lists a process that has to survive. */
bool rescue_is_needed(void);

/* Repairs and releases each of them, on the thread that traces them. */
void rescue_as_tracer(void);

/* The same once their tracer has died. They are running, so a trap may get there first. */
void rescue_as_guard(void);
