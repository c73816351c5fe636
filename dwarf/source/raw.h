/* From libdw's units and DIEs to the raw ones of dwarf/file/raw_die.h, and back. */
#pragma once

#include "dwarf/file/raw_die.h"
#include "dwarf/module/module.h"

/* The sections of the file that holds `cu`: the module's, or a dwz or .dwo file. */
const struct raw_file *raw_file_holding(struct module *module, Dwarf_CU *cu);

/* For the module's own thread. Whoever uses it may end the use of units that others opened. */
struct raw_memory *raw_memory_of(struct module *module);

/* Where the header of the unit that holds `die` is. */
static inline const uint8_t *raw_unit_start(Dwarf_Die *die)
{
    return (const uint8_t *)die->addr - dwarf_cuoffset(die);
}

/* The DIE at `address`, in the file that holds `cu` or in its dwz file. */
static inline bool die_at_address(Dwarf_CU *cu, const uint8_t *address, Dwarf_Die *die)
{
    return dwarf_die_addr_die(dwarf_cu_getdwarf(cu), (void *)address, die);
}

/* The DIE at an offset in the module's .debug_info. */
bool die_in_module(struct module *module, uint64_t offset, Dwarf_Die *die);
