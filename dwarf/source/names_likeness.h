/* What tells a name from its repeats in other units. For dwarf/source/names_scan.c alone. */
#pragma once

#include "dwarf/file/raw_die.h"

/* `scope` stands for the names around the DIE. 0 if it is one of a kind. */
uint64_t likeness_of(const struct raw_die *die, const char *name, uint64_t scope);

/* The name that dwarf_diename would give, and that of die_imported_name. */
const char *scanned_die_name(struct raw_die die);
const char *scanned_import_name(struct raw_die die);
