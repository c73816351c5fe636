/* Converting a call's arguments to what a function's parameters take. */
#pragma once

#include "stub/session/callee.h"

enum {
    CALL_MAX_ARGUMENTS = 32,
    CALL_MAX_BASE_DEPTH = 32,
};

/* Appends their types (const struct type *), and returns whether more arguments may follow. */
bool call_list_parameters(struct callee *callee, UT_array *types, bool *takes_self);

/* Appends them to the callee's `arguments`, with `self` for a method. Their number must suit. */
MUST_USE struct error *call_fit_arguments(const struct call_wish *wish, struct callee *callee,
                                          const struct value *self);

/* The value as a pointer of this type, moved to a base class if need be; NULL if C++ would want a
 * cast. */
const struct value *call_fit_pointer(const struct value *value, const struct type *type);

/* Whether one can stand for the other in memory, as `long` for `long long` or Rust's `i64`. */
bool call_is_laid_out_alike(const struct type *first, const struct type *second);
