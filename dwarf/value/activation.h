/* A function's registers and stack frame, as far as its variables can trust them. Debug information
 * describes the usual case; here are the moments when following it would give a wrong number. */
#pragma once

#include "dwarf/value/context.h"

/* As frame_read_register for the context's frame, which must exist. A register that the frame's
 * call may have destroyed is still known where the call site proves what it held. */
void activation_read_register(struct context *context, unsigned dwarf,
                              struct frame_register *result);

bool activation_cfa(struct context *context, struct evaluation *evaluation, uint64_t *cfa);
bool activation_frame_base(struct context *context, struct evaluation *evaluation, uint64_t *base);

/* Whether the expression counts from a register that the prologue has yet to set, or that the
 * epilogue has changed: clang's locations on the stack run from end to end of the function. */
bool activation_has_moved_stack(struct context *context, const struct expression *expression,
                                bool from_list);

/* Whether `location`, an argument's, has a slot that the prologue has yet to fill. */
bool activation_awaits_prologue(struct context *context, const struct variable *argument,
                                const struct location *location);

/* The DW_AT_frame_base of a machine frame's function, or NULL. */
const struct location_list *frame_base_of(struct frame *frame);
