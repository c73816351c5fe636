/* What the source says of an address: the functions and blocks around it. Answers are cached, and
 * live as long as the module. */
#pragma once

#include "dwarf/source/lines.h"

/* One function that is running at an address. */
struct function_scope {
    const char *name;                /* Qualified; else the demangled symbol; else NULL. */
    struct source_position position; /* The address itself, or the call of the next function in. */

    /* From the innermost lexical block out to the subprogram or inlined subroutine, which is last.
     * Empty without debug information. */
    const Dwarf_Die *scopes;
    size_t scope_count;
};

/* The functions at `address`, innermost first: all are inlined but the last. *count is at least
 * one. */
const struct function_scope *scopes_at(struct module *module, uint64_t address, size_t *count);

struct address_scopes {
    const struct function_scope *functions;
    size_t count;
};

/* The same inside one `subprogram` of several that hold `address`, which is at `position` there.
 * Each call takes memory. */
struct address_scopes scopes_inside(struct module *module, Dwarf_Die *subprogram, uint64_t address,
                                    struct source_position position);

/* Appends to `scopes` (Dwarf_Die) the subprogram, inlined subroutines and blocks that hold
 * `address`, outermost first. Caches nothing for the address. */
void scopes_list(struct module *module, uint64_t address, UT_array *scopes);

/* The subprogram whose machine code holds `address`. */
bool scopes_subprogram_at(struct module *module, uint64_t address, Dwarf_Die *subprogram);

/* The namespace, type or function that declares `die`, found through its abstract origin and
 * specification. False at the top of a unit. */
bool die_declaring_scope(struct module *module, Dwarf_Die *die, Dwarf_Die *scope);

/* The name of a function, variable or type with its namespaces and classes, for the caller to
 * free; NULL if it has none. */
char *die_qualified_name(struct module *module, Dwarf_Die *die);
