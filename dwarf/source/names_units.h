/* The units that hold names, as the index of names counts them. A compilation unit and the type
 * units of its .dwo file have one number, which is the same in every run. */
#pragma once

#include "dwarf/file/raw_unit.h"
#include "dwarf/module/module.h"

enum {
    UNIT_NUMBER_BITS = 40
};

struct names_unit {
    uint64_t number;
    Dwarf_CU *cu; /* From names_units_all, it may be NULL. */
    const struct raw_file *file;
    const uint8_t *start;
    uint64_t size;
};

/* One that is known by its DIE. It has no number. */
struct names_unit names_unit_of(struct module *module, Dwarf_Die *unit);

/* Both append struct names_unit, by rising number. False if a .dwo file is missing. */
bool names_units_numbered(struct module *module, uint64_t number, UT_array *units);
bool names_units_all(struct module *module, UT_array *units);

/* In bytes. */
uint64_t names_units_size(const UT_array *units);
