/* C's arithmetic on known numbers. */
#pragma once

#include "dwarf/expr/tree.h"

/* The number, converted as by a cast to the scalar `type`; VALUE_ERROR if it is a float that
 * does not fit. */
const struct value *expr_convert(const struct value *number, const struct type *type);

/* The same without a cast, as for an argument or an assignment. Rust has no such conversions, so to
 * one of its types it is VALUE_ERROR unless the number stays what it is. */
const struct value *expr_convert_implicitly(const struct value *number, const struct type *type);

/* NODE_PLUS, NODE_NEGATE or NODE_COMPLEMENT. */
const struct value *expr_apply_unary(const struct node *node, const struct value *operand);

/* From NODE_MULTIPLY to NODE_NOT_EQUAL. What C leaves undefined gives VALUE_ERROR, but for signed
 * overflow, which wraps unless the node is strict. */
const struct value *expr_apply_binary(const struct node *node, const struct value *left,
                                      const struct value *right);

/* The bytes by which adding 1 moves such a pointer; 0 if that is not known. */
uint64_t expr_stride(struct evaluator *evaluator, const struct type *pointer);
