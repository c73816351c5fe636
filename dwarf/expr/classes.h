/* What a name means inside a struct or class, by C++'s rules, of which C's are a part. */
#pragma once

#include "dwarf/expr/lookup.h"

/* The way from an object to a part of it, through base classes and anonymous members. */
struct member_path {
    const struct member *member;
    const struct member_path *rest; /* NULL at the end. */
};

struct class_member {
    enum {
        MEMBER_NONE,
        MEMBER_DATA,  /* At the end of `path`. */
        MEMBER_OTHER, /* `die`, which belongs to no object. `path` leads to `owner`. */
    } kind;
    const struct member_path *path;
    const struct type *owner; /* The class that declares it. */
    Dwarf_Die die;

    const struct type *undefined_base; /* One that could not be searched, or NULL. */
};

/* Fails where the name is ambiguous. */
MUST_USE struct error *class_lookup(const struct lookup *lookup, const struct type *class,
                                    struct class_member *found);

/* Sets *path to a direct or indirect base of `derived`, or to NULL. Fails where there are several.
 * The name may leave out namespaces and template arguments. */
MUST_USE struct error *class_base(struct evaluator *arena, const struct type *derived,
                                  const struct type *base, const struct member_path **path);
MUST_USE struct error *class_base_named(struct evaluator *arena, const struct type *derived,
                                        const char *name, const struct member_path **path);

/* The type of the variant that a Rust enum may hold, or NULL. */
const struct type *class_variant_named(const struct type *enumeration, const char *name);
