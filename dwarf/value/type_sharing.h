/* Two libraries, or a library and a program, may each have a struct of one name. */
#pragma once

#include "dwarf/value/type.h"

/* Whether the two modules mean the same: one of them imports a function of the other that takes or
 * returns the type, or something that belongs to the class. */
bool type_is_shared(const struct type *declaration, const struct type *definition);

/* Whether its source file gets pointers to it from a function of another module. */
bool type_is_handed_in(const struct type *type);
