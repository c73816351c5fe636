/* An ELF file as a program has it loaded, with its debug information. Files are opened on first
 * need. A set of modules, and all that comes from it, belongs to one thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"

struct module;

/* All the modules of one program. */
struct modules;

/* The module mapped at `address`, or NULL. */
struct module *modules_find(struct modules *modules, uint64_t address);

/* The executable first, then the others by address. */
size_t modules_count(const struct modules *modules);
struct module *modules_at(struct modules *modules, size_t index);

/* As the target names it. */
const char *module_path(const struct module *module);

const struct arch *module_arch(struct module *module);

/* What to add to an address in the module's DWARF to get the address in the program. */
uint64_t module_bias(struct module *module);

/* NULL if there is no debug information. */
Dwarf *module_dwarf(struct module *module);
