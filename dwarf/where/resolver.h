/* What the resolvers of each form of WHERE share. */
#pragma once

#include "base/arena.h"
#include "base/suggest.h"
#include "dwarf/module/symbols.h"
#include "dwarf/where/where.h"

struct resolver {
    const struct where *where;
    struct modules *modules;
    struct module *module;
    UT_array *places;
};

/* The place for calls of the machine function entered at `entry`. */
struct where_place where_function_place(const struct resolver *resolver, uint64_t entry);

/* Each appends the places of one form of WHERE in the resolver's module. */
MUST_USE struct error *where_resolve_function(const struct resolver *resolver);
MUST_USE struct error *where_resolve_pattern(const struct resolver *resolver);
void where_resolve_markers(const struct resolver *resolver);
void where_resolve_line(const struct resolver *resolver);
void where_resolve_runtime(const struct resolver *resolver);

/* Appends the entries (uint64_t) of the machine functions that the resolver's name means. */
MUST_USE struct error *where_find_entries(const struct resolver *resolver, UT_array *entries);

/* Adds the whole names, kept in `arena`, of functions that differ from the one asked for only in
 * their scope, template arguments or parameters. */
void where_suggest_overloads(const struct where *where, struct module *module, struct arena *arena,
                             struct suggestions *near);

/* The function that the loader chose for an STT_GNU_IFUNC symbol; 0 if that is not known. */
uint64_t where_indirect_target(const struct resolver *resolver, const struct symbol *symbol);

/* Gives a line's place the scopes of the function that has that line. */
void where_choose_function(struct where_place *place);

/* Whether every path from `address` ends by handing an exception back to the unwinder. */
bool where_only_unwinds(struct module *module, uint64_t address);

/* A place's `statement` for row `index`. */
unsigned where_statement_of_row(const struct line_table *table, size_t index);

/* Whether each statement row of the unit's table marks where one copy of a statement, or of an
 * inlined function, begins. Only gcc does that, in optimised C and C++, and not with -g1. */
bool where_marks_statements(Dwarf_Die *unit, const struct line_table *table);

/* How far `address` is from the code of an inlined copy or a block; 0 if it is inside. */
uint64_t where_distance(struct module *module, Dwarf_Die *die, uint64_t address);

/* In folded code, gives the place the scopes of the function that was meant, and raises a warning.
 */
void where_choose_twin(const struct where *where, struct where_place *place);

/* where_not_found, for a WHERE_MARKER. */
MUST_USE struct error *where_marker_not_found(const struct where *where, struct modules *modules);
