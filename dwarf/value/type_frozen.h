/* Types whose layout their ABI has fixed. clang leaves it to the standard library's own debug
 * information to define std::string, and that is seldom installed. */
#pragma once

#include "dwarf/value/type.h"

/* The definition of such a type, which lasts as a modules_record does; NULL for any other. */
const struct type *type_frozen(struct evaluator *evaluator, const struct type *declaration);
