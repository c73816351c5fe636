/* Changing a variable of a stopped process. */
#pragma once

#include "dwarf/value/value.h"
#include "stub/control/control.h"

/* Stores the number `source`, converted as C would, where the scalar `destination` lives: in
 * memory, or in a register of `thread`, which may be NULL. Values and stacks that were read before
 * do not change with it. */
MUST_USE struct error *value_assign(struct process *process, struct thread *thread,
                                    const struct value *destination, const struct value *source);
