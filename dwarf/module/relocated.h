/* Words of a module as the loader leaves them, worked out from its file. So the answers hold even
 * before the loader has got that far. */
#pragma once

#include "dwarf/module/module.h"

/* Whether the loader writes to the byte at `address`. */
bool relocated_holds(struct module *module, uint64_t address);

/* The value of the pointer at `address`, which must point into the module; 0 if there is none. */
uint64_t relocated_pointer(struct module *module, uint64_t address);
