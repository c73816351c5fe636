/* Changing a variable of a stopped process. */
#pragma once

#include "dwarf/value/value.h"
#include "stub/session/run.h"

/* Stores the number `source`, converted as C would, where the scalar `destination` lives: in
 * memory, or in a register of the thread `tid`. Values and stacks that were read before
 * do not change with it. */
MUST_USE struct error *value_assign(struct program *program, pid_t tid,
                                    const struct value *destination, const struct value *source);
