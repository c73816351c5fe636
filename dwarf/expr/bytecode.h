/* A condition as agent bytecode, which runs without debug information. */
#pragma once

#include "dwarf/expr/expr.h"

/* Fills the empty `code` with bytecode for the place of context->frame, an innermost frame. Where
 * that runs to its end, it leaves what the condition's truth would be; a run that fails decides
 * nothing. False for a condition that needs more than integers and pointers in registers and
 * memory. */
bool expr_to_bytecode(const struct expr *condition, const struct expr_context *context,
                      struct buffer *code);
