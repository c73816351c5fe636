/* Entry values: what a function was passed, from a record of its entry or from its caller's call
 * site. Each function that returns false has called evaluation_fail. */
#pragma once

#include "dwarf/unwind/callsite.h"
#include "dwarf/value/context.h"

/* What a register held on entry to the frame; with a `pointee_size`, what it pointed to. */
bool entry_register(struct context *context, struct evaluation *evaluation, unsigned dwarf,
                    size_t pointee_size, struct cell *value);

/* What was passed on the stack, `offset` bytes above the CFA. */
bool entry_stack_slot(struct context *context, struct evaluation *evaluation, uint64_t offset,
                      struct cell *value);

/* What the caller would have passed for a parameter that the compiler removed. */
bool entry_parameter(struct context *context, struct evaluation *evaluation, Dwarf_Die *parameter,
                     uint64_t *value);

/* What the context's frame passed in a register to the call that it is in, which is `site`. Leaves
 * `result` alone if the site does not say. */
void entry_read_passed_register(struct context *context, const struct call_site *site,
                                unsigned dwarf, struct frame_register *result);

/* A register that held this number, and has no home any more. */
void cell_to_register(struct cell cell, struct frame_register *result);
