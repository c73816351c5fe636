/* Code that dwstub's jumps lead to (arch/area.h), which no stack is to show. */
#pragma once

#include "dwarf/module/module.h"

bool region_is_area(const struct region *region);

/* If the PC is in such code, makes the general registers what the program has, and is true. */
bool modules_undo_patches(const struct modules *modules, struct regfile *registers);
