/* What the instructions of a module's file do. */
#pragma once

#include "dwarf/module/module.h"

/* Its size is 0 if the file has no known instruction at `address`. */
struct frame_effect module_effect_at(struct module *module, uint64_t address);
