/* Converting a call's arguments to what a function's parameters take. */
#pragma once

#include "stub/session/callee.h"

enum {
    CALL_MAX_ARGUMENTS = 32,
    CALL_MAX_COST = 256,
};

/* Appends them to `arguments` as struct callee has them, with `self` for a method. Adds less than
 * CALL_MAX_COST to *cost, and the more the worse they fit. */
MUST_USE struct error *call_fit_arguments(const struct call_wish *wish, struct callee *callee,
                                          const struct value *self, UT_array *arguments,
                                          unsigned *cost);
