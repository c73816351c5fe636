/* For the files that make types from DIEs. Members are read on demand (members.c), so no valid
 * type needs itself here. */
#pragma once

#include "dwarf/source/die.h"
#include "dwarf/value/type_derive.h"

/* One DIE on its way to being a type. */
struct type_source {
    struct module *module;
    struct arena *arena;
    Dwarf_Die *die;
    unsigned depth;
};

/* What the DW_AT_type of `die`, the source's or a child of it, refers to. */
const struct type *type_source_inner(const struct type_source *source, Dwarf_Die *die);

static inline struct type type_defined_here(const struct type_source *source, struct type type)
{
    type.module = source->module;
    type.die = *source->die;
    return type;
}

/* With its scopes and its template's arguments; NULL if it has none. */
const char *type_declared_name(const struct type_source *source);

/* C has them as typedefs, and C++ and Fortran describe theirs as plain integers. */
bool type_names_wide_character(const char *name);

/* For a DW_TAG_base_type, a DW_TAG_array_type and a DW_TAG_string_type. */
struct type type_make_base(const struct type_source *source);
struct type type_make_dimensions(const struct type_source *source);
struct type type_make_string(const struct type_source *source);
