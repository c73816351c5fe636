/* What the files that evaluate nodes share. */
#pragma once

#include "dwarf/expr/tree.h"

/* Unknown results of `node`: for a reason, and where `operand` is not a number. */
const struct value *result_failed(const struct expr_context *context, const struct node *node,
                                  const char *reason);
const struct value *result_no_such_element(const struct expr_context *context,
                                           const struct node *node, uint64_t count);
const struct value *result_unknown_like(const struct node *node, const struct value *operand);

/* An operand, or what it refers to. */
const struct value *operand_object(const struct expr_context *context, const struct node *node,
                                   size_t index);

/* The same, with an array or a function turned into a pointer. */
const struct value *operand_scalar(const struct expr_context *context, const struct node *node,
                                   size_t index);

/* Sets *printed to the first operand as its printer has it; or returns the node's unknown result.
 */
struct printed;
const struct value *operand_printed(const struct expr_context *context, const struct node *node,
                                    struct printed **printed);
/* What a printer gave, if that has the node's type; else an unknown result. */
const struct value *result_conformed(const struct expr_context *context, const struct node *node,
                                     const struct value *value);

typedef const struct value *node_evaluator(const struct expr_context *context,
                                           const struct node *node);

/* evaluate_objects.c */
node_evaluator evaluate_dereference, evaluate_address, evaluate_sizeof, evaluate_member,
    evaluate_variant, evaluate_holds, evaluate_index, evaluate_repeat;
/* evaluate_printed.c */
node_evaluator evaluate_contents, evaluate_length, evaluate_has_value, evaluate_item,
    evaluate_element, evaluate_slot, evaluate_apply, evaluate_after, evaluate_pair,
    evaluate_unsized;
/* evaluate_compare.c */
node_evaluator evaluate_lookup, evaluate_count, evaluate_strlen, evaluate_streq;
