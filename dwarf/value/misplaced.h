/* Locations that compilers are known to get wrong on some architecture, and that can be told from
 * right ones. */
#pragma once

#include "dwarf/machine/loclist.h"
#include "dwarf/unwind/frame.h"

/* Why this one of a variable's locations in `list` cannot be trusted, or NULL. `frame` may be NULL.
 */
const char *misplaced_because(const struct frame *frame, const struct expression *expression,
                              const struct location_list *list);
