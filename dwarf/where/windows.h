/* Where jumps can go: the proof that nothing enters among the instructions that one covers. */
#pragma once

#include "arch/window.h"
#include "dwarf/where/where.h"

struct window_rules {
    bool moves_calls; /* No thread has a shadow stack. */
};

/* Finds windows that do not overlap, hops included, for as many as it can of the `places` (struct
 * where_place: admitted, of one module, by address, perhaps some twice). Appends them to `windows`
 * (struct window), by address. A place is served if any instruction of a window begins there, or
 * the landing pad before it. The result depends on the file and the arguments alone. */
void where_plan_windows(const UT_array *places, struct window_rules rules, UT_array *windows);

/* NULL if a window can serve this admitted place alone. Else an ERROR_UNSUPPORTED with the reason,
 * and a place nearby that works. */
MUST_USE struct error *where_check_window(const struct where_place *place,
                                          struct window_rules rules);
