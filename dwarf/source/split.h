/* Split DWARF: from a skeleton unit to the unit in its .dwo file, and back. */
#pragma once

#include "dwarf/module/module.h"

/* If `unit` is a skeleton whose package or .dwo file can be found, makes it the split unit. */
void split_follow(struct module *module, Dwarf_Die *unit);

/* The DIE of a unit, or of its skeleton if it has one. */
bool split_skeleton_of(Dwarf_CU *cu, Dwarf_Die *unit);
