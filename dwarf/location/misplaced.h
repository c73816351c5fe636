/* Locations that compilers are known to get wrong on some architecture, and that can be told from
 * right ones. */
#pragma once

#include "dwarf/location/expression.h"
#include "dwarf/unwind/frame.h"

/* Why this location of a variable in `frame` cannot be trusted, or NULL. `frame` may be NULL. */
const char *misplaced_because(const struct frame *frame, const struct expression *expression,
                              bool from_list);
