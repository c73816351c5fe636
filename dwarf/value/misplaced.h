/* Locations that compilers are known to get wrong, and that can be told from right ones. Each
 * function says why one cannot be trusted, or gives NULL. */
#pragma once

#include "dwarf/machine/loclist.h"
#include "dwarf/value/variable.h"

/* That a variable is where one of its expressions says. */
struct claim {
    struct frame *frame; /* May be NULL. */
    const struct variable *variable;
    const struct expression *expression;
};

const char *misplaced_because(const struct claim *claim);

/* For the location that the expression has led to. */
const char *misplaced_there_because(const struct claim *claim, const struct location *location);

/* For a variable's DW_AT_const_value. */
const char *misplaced_constant_because(const struct variable *variable);

/* Two of the faults of misplaced_because. */
bool gcc_may_have_narrowed(const struct claim *claim);
bool go_shifts_pieces(const struct claim *claim);
