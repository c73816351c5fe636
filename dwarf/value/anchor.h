/* Where a variable is whenever a thread stops at one place, in terms that need no debug
 * information. */
#pragma once

#include "dwarf/value/variable.h"

struct anchor {
    enum {
        ANCHOR_NONE, /* It is unknown there, or takes more than this to find. */
        ANCHOR_IN_REGISTER,
        ANCHOR_IN_MEMORY, /* At `offset` from the register, or from 0 without one. */
    } kind;
    const struct reg *reg;
    uint64_t offset;
};

/* `frame` is an innermost one at that place. */
struct anchor variable_anchor(struct evaluator *evaluator, const struct variable *variable,
                              struct frame *frame);
