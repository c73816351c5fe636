/* A DIE's attributes and children. Attributes are also found through DW_AT_abstract_origin and
 * DW_AT_specification. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/slow.h"

enum {
    DIE_MAX_DEPTH = 1000, /* Of DIEs inside each other. */
    DIE_MAX_ORIGINS = 16, /* DW_AT_abstract_origin and DW_AT_specification, one after another. */
};

/* How far a recursive walk over one unit has come. Start with a zeroed one. */
struct die_walk {
    const void *furthest;
};

static inline Dwarf_Die *die_walk_step(struct die_walk *walk, int status, Dwarf_Die *die)
{
    if (status != 0 ||
        (walk && ((uintptr_t)die->addr <= (uintptr_t)walk->furthest || slow_work_cancelled())))
        return NULL;
    if (walk)
        walk->furthest = die->addr;
    return die;
}

/* For a loop that recurses into the children. A damaged DW_AT_sibling can lead to the same DIEs
 * again at each level, which would take for ever; this ends at a DIE that `walk` has passed. It
 * also ends when the work is cancelled. */
#define DIE_WALK_CHILDREN(child, parent, walk)                                         \
    for (Dwarf_Die child,                                                              \
         *child##_more = die_walk_step(walk, dwarf_child(parent, &(child)), &(child)); \
         child##_more;                                                                 \
         child##_more = die_walk_step(walk, dwarf_siblingof(&(child), &(child)), &(child)))

#define DIE_EACH_CHILD(child, parent) DIE_WALK_CHILDREN(child, parent, NULL)

/* A signed form is sign-extended. False if the attribute is missing or not a constant. */
bool attribute_number(Dwarf_Attribute *attribute, uint64_t *number);

static inline bool attribute_is_signed(const Dwarf_Attribute *attribute)
{
    return attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const;
}

/* DW_AT_location or DW_AT_const_value, whichever is nearer. */
bool die_location_attribute(Dwarf_Die *die, Dwarf_Attribute *attribute);

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
bool die_flag(Dwarf_Die *die, unsigned name);

/* NULL if it is missing. */
const char *die_string(Dwarf_Die *die, unsigned name);

/* `target` may be `die`. */
bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target);

/* The DIE at the end of its chain of abstract origins, which may be itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* The same through specifications too, which lead from a definition to its declaration. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* The name that a using-declaration or an alias declares, or NULL. Sets *target to what it stands
 * for in the end; any other DIE stands for itself. */
const char *die_imported_name(Dwarf_Die *import, Dwarf_Die *target);

bool die_is_template_parameter(Dwarf_Die *die);

/* Whether it gives addresses. A block that does not only groups what is in it. */
bool die_has_code(Dwarf_Die *die);

/* The name that its ELF symbol would have, or NULL. */
const char *die_symbol_name(Dwarf_Die *die);

/* The DW_LANG_* of its unit, or 0. */
unsigned die_language(Dwarf_Die *die);

/* Neither holds for other languages, or for a partial unit, which names none. */
bool die_is_in_c(Dwarf_Die *die);
bool die_is_in_cxx_or_rust(Dwarf_Die *die);

/* The same for a DW_LANG_*. */
bool language_is_c(uint64_t language);

/* That of its unit, in bytes. */
unsigned die_address_size(Dwarf_Die *die);

/* Whether the name of its unit's compiler contains `text`. */
bool die_producer_has(Dwarf_Die *die, const char *text);

bool die_is_optimized_by_gcc(Dwarf_Die *die);

/* The same for a subprogram of gcc's or LLVM's. */
bool die_is_optimized(Dwarf_Die *function);

/* The DIE at an offset from the start of `unit`, or else of the .debug_info that holds it. */
bool die_at_offset(Dwarf_CU *unit, uint64_t offset, bool in_unit, Dwarf_Die *die);
