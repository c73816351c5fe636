/* What tells a name from its repeats in other units. For dwarf/source/names_scan.c alone. */
#pragma once

#include "base/hash.h"
#include "dwarf/file/raw_die.h"

/* Linkers merge equal strings, so where a name is in .debug_str, its offset can stand for it. That
 * spares a miss in the processor's cache for each DIE. `name` is one of `die`'s, or NULL. */
static inline uint64_t likeness_add_name(uint64_t hash, const struct raw_die *die, const char *name)
{
    const struct raw_file *file = die->unit->file;
    uint64_t offset = (uintptr_t)name - (uintptr_t)file->str.at;
    return offset < reader_left(&file->str) && file->has_merged_strings ? hash_number(~hash, offset)
                                                                        : hash_text(hash, name);
}

/* `scope` stands for the names around the DIE. 0 if it is one of a kind. */
uint64_t likeness_of(const struct raw_die *die, const char *name, uint64_t scope);

/* The name that dwarf_diename would give, and that of die_imported_name. */
const char *scanned_die_name(struct raw_die die);
const char *scanned_import_name(struct raw_die die);
