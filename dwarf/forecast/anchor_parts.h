/* A DWARF location, run on terms. */
#pragma once

#include "dwarf/forecast/forecast.h"
#include "dwarf/value/context.h"

/* Appends the parts of an object of `size` bytes to `parts` (struct part). With `at_entry`, the
 * expression is of the function's entry, as for `x@entry`. */
void anchor_list_parts(struct forecast *forecast, struct context *context,
                       const struct expression *expression, uint64_t size, bool at_entry,
                       UT_array *parts);
