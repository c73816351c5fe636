/* A static probe's semaphore: a count in the program's data, which has it prepare the arguments and
 * pass the place. A jump brings its own (stub/control/areas.h); these are raised for traps. */
#pragma once

#include "dwarf/where/where.h"
#include "stub/session/model.h"

struct semaphore;

/* Whether the place's semaphore, if it has one, may be written. */
MUST_USE struct error *semaphore_check(const struct where_place *place);

/* Leaves *semaphore NULL for a place without one. */
MUST_USE struct error *semaphore_raise(struct program *program, const struct where_place *place,
                                       struct semaphore **semaphore);

/* And frees it. It writes nothing once the module or the program has gone. Accepts NULL. */
void semaphore_lower(struct semaphore *semaphore);
