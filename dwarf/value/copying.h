/* What C++ says about copying a class, which decides how it is passed and returned. */
#pragma once

#include "dwarf/value/value.h"

enum class_passing {
    PASSED_AS_IN_C,
    PASSED_IN_MEMORY, /* Copying, moving or destroying it takes code; or it cannot be moved at all.
                       */
    PASSING_UNKNOWN, /* Only its members keep it from being moved, which gcc does not always see. */
};

/* Its members' code does not count here, so ask the same of each. */
enum class_passing class_passing_of(struct evaluator *evaluator, const struct type *type);
