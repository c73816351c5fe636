/* A module's compilation units. A split unit stands in for its skeleton. Reach units only through
 * here: asked for a sub-DIE, libdw would look for .dwo files outside the target's root. */
#pragma once

#include "dwarf/module/module.h"

/* The DIE of the unit whose code holds `address`. */
bool unit_at(struct module *module, uint64_t address, Dwarf_Die *unit);

/* The same for one of several that claim it, counted from 0. */
bool unit_claiming(struct module *module, uint64_t address, size_t index, Dwarf_Die *unit);

/* Visits compilation units, but not partial or type units:
 *
 *     for (struct unit_cursor at = { .module = module }; unit_next(&at);)
 *         use(&at.die);
 */
struct unit_cursor {
    struct module *module;
    Dwarf_Die die;
    Dwarf_CU *position;
};

bool unit_next(struct unit_cursor *cursor);

/* Visits the address ranges of a unit, function or block in the same way, leaving out empty ones
 * and code that the linker discarded. Start with { .module = module, .die = die }. */
struct range_cursor {
    struct module *module;
    Dwarf_Die *die;
    uint64_t start, end;
    ptrdiff_t position;
    Dwarf_Addr base;
};

bool range_next(struct range_cursor *cursor);

bool die_holds_address(struct module *module, Dwarf_Die *die, uint64_t address);

/* Where a function or an inlined copy is entered; false if it has no code. */
bool die_entry_address(struct module *module, Dwarf_Die *die, uint64_t *address);
