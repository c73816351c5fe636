/* Locations that compilers are known to get wrong, and that can be told from right ones. Each
 * function says why one cannot be trusted, or gives NULL. `frame` may be NULL. */
#pragma once

#include "dwarf/machine/loclist.h"
#include "dwarf/value/variable.h"

/* For one of the variable's expressions. */
const char *misplaced_because(struct frame *frame, const struct variable *variable,
                              const struct expression *expression);

/* For the location that it has led to. */
const char *misplaced_there_because(struct frame *frame, const struct variable *variable,
                                    const struct expression *expression,
                                    const struct location *location);

/* For its DW_AT_const_value. */
const char *misplaced_constant_because(const struct variable *variable);

/* Two of the reasons of misplaced_because. */
bool gcc_may_have_narrowed(const struct frame *frame, const struct variable *variable,
                           const struct expression *expression);
bool go_shifts_pieces(const struct variable *variable, const struct expression *expression);
