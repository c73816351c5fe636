/* A DIE's attributes and children. Attributes are also found through DW_AT_abstract_origin and
 * DW_AT_specification. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#define DIE_EACH_CHILD(child, parent)                                                           \
    for (Dwarf_Die child, *child##_more = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; \
         child##_more; child##_more = dwarf_siblingof(&(child), &(child)) == 0 ? &(child) : NULL)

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

/* The name that its ELF symbol would have, or NULL. */
const char *die_symbol_name(Dwarf_Die *die);

/* The DW_LANG_* of its unit, or 0. */
unsigned die_language(Dwarf_Die *die);

/* Whether the name of its unit's compiler contains `text`. */
bool die_producer_has(Dwarf_Die *die, const char *text);

/* The DIE at an offset from the start of `unit`, or else of the .debug_info that holds it. */
bool die_at_offset(Dwarf_CU *unit, uint64_t offset, bool in_unit, Dwarf_Die *die);
