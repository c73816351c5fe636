/* The outline of a unit: where its functions' code is, and which DIE lies inside which. libdw keeps
 * neither, and dwarf_getscopes finds nothing inside code that gcc inlined at link time. Each unit
 * is walked once, on first need. */
#pragma once

#include "dwarf/module/module.h"
#include "dwarf/source/die.h"

/* The subprogram of `unit` whose code holds `address`. */
bool outline_function_at(struct module *module, Dwarf_Die *unit, uint64_t address,
                         Dwarf_Die *function);

/* The same for one of several with the very same code, counted from 0. */
bool outline_twin_at(struct module *module, Dwarf_Die *unit, uint64_t address, size_t index,
                     Dwarf_Die *function);

/* The nearest namespace, type or subprogram around `die` itself. */
bool outline_parent(struct module *module, Dwarf_Die *die, Dwarf_Die *parent);
