/* PLT stubs, which have no symbols. */
#pragma once

#include "dwarf/module/module.h"

/* The table of stubs that holds `address`; empty if none does. */
struct span plt_around(struct module *module, uint64_t address);

/* The mangled name of the function that the stub at `address` leads to; NULL if there is no stub,
 * or the linker has laid the table out in a way that dwstub does not know. */
const char *plt_function_at(struct module *module, uint64_t address);
