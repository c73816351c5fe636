/* An expression ahead of time, and a condition as agent bytecode, which runs without debug
 * information. */
#pragma once

#include "dwarf/expr/expr.h"
#include "dwarf/forecast/forecast.h"

/* What expr_evaluate will give. */
struct prospect expr_foresee(const struct expr *expr, struct forecast *forecast);

/* The same for a condition, with what expr_is_true will read. */
struct prospect expr_foresee_condition(const struct expr *condition, struct forecast *forecast);

/* Fills the empty `code` with bytecode for the place of context->frame, an innermost frame. Where
 * that runs to its end and leaves 0, the condition is false; nothing else decides anything. False
 * where neither the condition nor the first operands of its `&&` can be computed so. */
bool expr_to_bytecode(const struct expr *condition, const struct expr_context *context,
                      struct buffer *code);
