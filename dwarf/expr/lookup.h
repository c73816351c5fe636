/* What a name in an expression means. */
#pragma once

#include "dwarf/expr/tree.h"

struct lookup_query {
    const char *name; /* May be qualified. */
    const char *file; /* As in 'file.c'::name; may be NULL. */
    bool is_global;   /* As in ::name. */
    bool is_tag;      /* As in struct name. */
};

/* Makes `node` the leaf that the name stands for, or the member of `this`. */
MUST_USE struct error *expr_lookup(struct expr *expr, const struct expr_scope *scope,
                                   const struct lookup_query *query, struct node *node);

/* The same for what is declared outside functions. Leaves `node` alone, and *found false, if there
 * is no such thing. */
MUST_USE struct error *expr_lookup_global(struct evaluator *arena, const struct expr_scope *scope,
                                          const struct lookup_query *query, struct node *node,
                                          bool *found);

/* Makes `node` the enumerator `name` of an enumeration type; false if it has none. */
bool expr_bind_enumerator(const struct type *enumeration, const char *name, struct node *node);

void expr_bind_variable(const struct variable *variable, enum node_kind kind, struct node *node);
