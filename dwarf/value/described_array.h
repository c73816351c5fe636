/* Arrays and strings whose shape and place only a value can tell, as Fortran's are. Their types are
 * dynamic, and their DIE is that of the whole array and not of a dimension. */
#pragma once

#include "dwarf/value/value.h"

enum {
    DESCRIBED_MAX_RANK = 16
};

bool type_is_described(const struct type *type);
/* One of them: an allocatable or pointer string, whose own place holds only its address. */
bool type_is_pointed_string(const struct type *type);

/* Gives a value that is not loaded yet its real type, and the place of its first element. The
 * dimension that varies fastest is the innermost. False, with its state and reason, if it cannot.
 */
bool value_describe(struct value *value);
