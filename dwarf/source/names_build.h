/* Building an index of names. For dwarf/source/names_index.c alone.
 *
 * An index is the count of its listings, the listings in rising order, and for
 * NAMES_OUTSIDE_FUNCTIONS the spellings: each a byte with an enum name_kind, and a C string. */
#pragma once

#include "base/buffer.h"
#include "dwarf/file/debug_file.h"
#include "dwarf/source/names_scan.h"
#include "dwarf/source/names_units.h"

enum {
    NAMES_FORMAT_VERSION = 2 /* Raise it with any change to what a scan finds, or to the hashes. */
};

/* Says that a unit has a name whose hash begins with these bits. */
static inline uint64_t listing_for(uint64_t hash, uint64_t unit_number)
{
    return hash >> UNIT_NUMBER_BITS << UNIT_NUMBER_BITS | unit_number;
}

/* The hash that an index has for a name. */
uint64_t names_index_hash(enum name_depth depth, const char *name);

/* `units` are struct names_unit. False, with `index` untouched, if the work is cancelled. */
bool names_build(const struct debug_file *file, const UT_array *units, enum name_depth depth,
                 struct progress *progress, struct buffer *index);
