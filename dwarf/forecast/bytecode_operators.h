/* The operators of arithmetic.h, on terms. */
#pragma once

#include "dwarf/expr/tree.h"
#include "dwarf/forecast/forecast.h"

/* An integer as another type. */
const struct term *foresee_conversion(struct arena *arena, const struct term *number,
                                      const struct type *type);

/* NODE_PLUS, NODE_NEGATE, NODE_COMPLEMENT and NODE_CAST. */
const struct term *foresee_unary(struct forecast *forecast, const struct node *node,
                                 struct prospect operand);

/* From NODE_MULTIPLY to NODE_NOT_EQUAL. */
const struct term *foresee_binary(struct forecast *forecast, const struct node *node,
                                  struct prospect left, struct prospect right);

/* Whether the string is `literal`. */
const struct term *foresee_text_equal(struct forecast *forecast, struct prospect string,
                                      const struct value *literal);
