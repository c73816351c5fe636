/* From a hook's code to an order: what debug information adds to it. For this folder alone. */
#pragma once

#include "dwarf/where/where.h"
#include "stub/patch/order.h"
#include "stub/session/model.h"

/* For the caller to free. Its gate is left 0; *gate is what that has to let through. */
struct order jump_order(struct program *program, const struct where_place *place,
                        const struct hook_code *code, enum gate *gate);
