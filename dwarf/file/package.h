/* DWARF packages (.dwp), GNU's and DWARF 5's: many .dwo files in one, with a table of where each
 * unit's share of each section is. */
#pragma once

#include "dwarf/file/elffile.h"
#include "dwarf/file/raw_unit.h"

enum package_section {
    PACKAGE_INFO,
    PACKAGE_TYPES,
    PACKAGE_ABBREV,
    PACKAGE_LINE,
    PACKAGE_LOC,
    PACKAGE_LOCLISTS,
    PACKAGE_RNGLISTS,
    PACKAGE_STR_OFFSETS,
    PACKAGE_STR, /* All units share it. */
    PACKAGE_SECTION_COUNT,
};

/* Such as ".debug_info.dwo". */
extern const char *const package_section_names[PACKAGE_SECTION_COUNT];

/* Of compilation units by id, or of type units by signature. A damaged one is empty. */
struct package_table {
    uint32_t version, column_count, row_count, slot_count;
    const uint8_t *ids, *rows, *columns, *offsets, *sizes;
};

/* It points into its file. */
struct package {
    struct reader sections[PACKAGE_SECTION_COUNT];
    struct package_table units, types;
};

/* A section that is still compressed counts as missing. */
struct package package_of(Elf *elf);

struct package_table package_table_of(struct reader section);

bool package_table_has(const struct package_table *table, uint64_t id, uint64_t *slot);

/* One unit's share of each section. */
struct package_unit {
    struct reader sections[PACKAGE_SECTION_COUNT];
};

bool package_find(const struct package *package, const struct package_table *table, uint64_t id,
                  struct package_unit *unit);

/* Appends the signatures (uint64_t) of the type units that came from the same .dwo file. */
void package_list_own_types(const struct package *package, const struct package_unit *unit,
                            UT_array *signatures);

struct raw_file package_raw_file(const struct package_unit *unit);
