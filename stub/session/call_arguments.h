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

/* The value as a pointer of this type, moved to a base class if need be; NULL if C++ would want a
 * cast. */
const struct value *call_fit_pointer(const struct value *value, const struct type *type);

/* Whether the DIE of a pointer or reference type leads to something const. */
bool call_refers_to_const(Dwarf_Die reference);
