/* In C, two libraries may each have a struct of one name. */
#pragma once

#include "dwarf/value/type.h"

/* Whether the two modules mean the same: one of them imports a function of the other that
 * takes or returns the type. */
bool type_is_shared(const struct type *declaration, const struct type *definition);
