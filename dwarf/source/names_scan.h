/* Lists the names of one unit. It uses neither libdw nor a module, so any thread can. */
#pragma once

#include "base/containers.h"
#include "dwarf/file/raw_unit.h"
#include "dwarf/source/names.h"

enum {
    SCANNED_PREFETCH = 16 /* How many names a loop looks ahead, to fetch what they point to. */
};

/* What a name is inside: a namespace, a type or a function. */
struct scanned_scope {
    const uint8_t *die;
    const char *name; /* NULL if it adds nothing to the names inside it. */
    uint32_t parent;  /* Its index. The first scope is the unit. */
    bool is_regular;  /* Its name, with those around it, is what names_scope_of would give. */
};

struct scanned_name {
    const uint8_t *die;
    const char *name;
    uint64_t hash; /* Set by scanned_unit_hash. */

    /* Headers repeat their declarations in every unit. Names with the same likeness, unless that is
     * 0, are such repeats, and any lookup can do with one of them. */
    uint64_t likeness;

    uint32_t scope;
    uint8_t kind;      /* enum name_kind */
    bool is_displaced; /* `scope` holds its DIE, but is not where it is declared. */
};

struct scanned_unit {
    UT_array names;  /* struct scanned_name */
    UT_array scopes; /* struct scanned_scope */
    struct imported_unit *imported;
};

#define SCANNED_UNIT_EMPTY \
    ((struct scanned_unit){ ARRAY_OF(struct scanned_name), ARRAY_OF(struct scanned_scope), NULL })

void scanned_unit_free(struct scanned_unit *scanned);

/* Of a name without its template arguments. */
uint64_t names_hash(const char *name);

/* Gives each of its names that hash. */
void scanned_unit_hash(struct scanned_unit *scanned);

/* Replaces the names that `scanned` holds. NAMES_INSIDE_FUNCTIONS lists only those inside. What dwz
 * has moved to a partial unit counts as part of each unit that imports it; but for
 * NAMES_OUTSIDE_FUNCTIONS, only of the first that `scanned` is used for. */
void names_scan(struct raw_memory *memory, const struct raw_file *file, const uint8_t *unit_start,
                enum name_depth depth, struct scanned_unit *scanned);
