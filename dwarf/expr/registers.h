/* Registers in expressions, such as $rip. */
#pragma once

#include "dwarf/expr/tree.h"

/* Sets the register and type of a NODE_REGISTER from its name. `layout` may be NULL. */
MUST_USE struct error *expr_bind_register(struct evaluator *arena, const struct reg_layout *layout,
                                          struct node *node);

/* Makes a vector register an array, if `view` is a name such as "v4_float". */
bool expr_view_register(struct evaluator *arena, struct node *node, const char *view);

/* The frame's register of that name, whatever layout the node was bound for. */
const struct value *expr_read_register(const struct expr_context *context, const struct node *node);

/* For a NODE_ENTRY_REGISTER and a NODE_THREAD_ID. */
const struct value *expr_read_entry_register(const struct expr_context *context,
                                             const struct node *node);
const struct value *expr_read_thread_id(const struct expr_context *context,
                                        const struct node *node);
