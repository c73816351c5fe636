/* What a C++ class or a Rust enum has beside its data members. */
#pragma once

#include "dwarf/expr/tree.h"

/* A direct or indirect base of `derived`, with its offset from there; its type is NULL if none. */
struct member class_base(struct evaluator *arena, const struct type *derived,
                         const struct type *base);

/* The same by a name, which may leave out namespaces and template arguments. */
struct member class_base_named(struct evaluator *arena, const struct type *derived,
                               const char *name);

/* Makes `node` the static member or the enumerator that the class declares or inherits. */
bool class_bind_static(struct evaluator *arena, const struct type *class, const char *name,
                       struct node *node);

/* The type of the variant that a Rust enum may hold, or NULL. */
const struct type *class_variant_named(const struct type *enumeration, const char *name);
