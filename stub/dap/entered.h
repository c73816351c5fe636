/* What a user has typed as a variable's new value. An editor starts from the text that it shows, so
 * this may be an edited copy of that as well as an expression. */
#pragma once

#include "dwarf/expr/expr.h"
#include "stub/dap/tree.h"

/* *expr, which may be left NULL, must outlast *value. */
MUST_USE struct error *entered_value(struct branch *branch, const struct value *object,
                                     const char *text, struct expr **expr,
                                     const struct value **value);
