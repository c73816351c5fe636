/* A module's debug information, beyond what module.h offers. */
#pragma once

#include "dwarf/file/package.h"
#include "dwarf/module/module.h"

/* The file that holds it, which may be the loaded file itself; NULL if there is none. Its
 * sections may be compressed. */
Elf *module_debug_elf(struct module *module);

/* The contents of a debug section, inflated, or NULL. */
Elf_Data *module_debug_section(struct module *module, const char *name);

/* The module's DWARF package, or an empty one. Until one is found, this looks for one that has the
 * split unit `id`. */
const struct package *module_package(struct module *module, uint64_t id);
