/* Where a function leaves its result. */
#pragma once

#include "dwarf/unwind/frame.h"
#include "dwarf/value/type.h"

/* Where a result of the complete `type` is, if `function` follows the C ABI. */
struct return_place return_place_of(struct evaluator *evaluator, Dwarf_Die *function,
                                    const struct type *type);

/* What can be told from a function alone about whether its result is there after all. */
struct return_doubts {
    const char *always; /* Why it may not be, whoever calls; or NULL. */
    bool may_be_dropped;
    bool may_be_unrecorded; /* Its convention may be another, which the compiler does not record. */
    bool reads_unpassed;    /* A sign of that: it reads a register that brings no argument. */
};

struct return_doubts return_doubts_of(struct module *module, Dwarf_Die *function,
                                      const struct type *type, const struct return_place *place);

/* Why it may not be, or NULL. `caller` is the innermost frame, just after the return. */
const char *return_doubt_at(struct frame *caller, const struct return_doubts *doubts,
                            const struct type *type, const struct return_place *place);
