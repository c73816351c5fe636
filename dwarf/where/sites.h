/* What the resolvers of each form of WHERE share. */
#pragma once

#include "dwarf/where.h"

struct resolver {
    const struct where *where;
    struct modules *modules;
    struct module *module;
    UT_array *sites;
};

/* The site at `address`, in the innermost function there. */
struct where_site where_site_at(struct module *module, uint64_t address);

/* The site for calls of the machine function entered at `entry`. */
struct where_site where_function_site(const struct resolver *resolver, uint64_t entry);

void where_resolve_function(const struct resolver *resolver);
void where_resolve_line(const struct resolver *resolver);

/* Appends the entries (uint64_t) of the machine functions that the resolver's name means. */
void where_find_entries(const struct resolver *resolver, UT_array *entries);

/* Whether gcc optimised the unit. Each statement row of its line table then marks where one copy
 * of a statement, or of an inlined function, begins. */
bool where_unit_marks_statements(Dwarf_Die *unit);

/* An error unless an instruction is known to begin at the site. */
MUST_USE struct error *where_check_instruction(struct modules *modules,
                                               const struct where_site *site);
