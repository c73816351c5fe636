/* From a name to the units that may have it. An index is built on every processor when it is first
 * needed, and cached. The module must have debug information. */
#pragma once

#include "dwarf/source/names.h"

/* Appends the numbers (uint64_t; see dwarf/source/names_units.h) of those units, rising. For
 * NAMES_INSIDE_FUNCTIONS, only the names inside count; for NAMES_OF_CLASSES, the template
 * arguments do too. */
void names_index_find(struct module *module, enum name_depth depth, const char *name,
                      UT_array *numbers);

/* Offers the names outside functions that are of these kinds. */
void names_index_suggest(struct module *module, unsigned kinds, struct suggestions *suggestions);
