/* Where a function leaves its result. */
#pragma once

#include "dwarf/unwind/frame.h"
#include "dwarf/value/type.h"

/* Where a result of the complete `type` is, if `function` follows the C ABI. */
struct return_place return_place_of(struct evaluator *evaluator, Dwarf_Die *function,
                                    const struct type *type);

/* Why the result may not be there after all, or NULL. `caller` is the innermost frame, just after
 * the return. */
const char *return_place_doubt(struct frame *caller, struct module *module, Dwarf_Die *function,
                               const struct type *type, const struct return_place *place);
