/* Units, read straight from their sections. This is for the jobs that pass over every DIE of a
 * large program: libdw is several times slower at that, and must stay on one thread. */
#pragma once

#include <libelf.h>

#include "dwarf/file/raw_abbrev.h"

/* A file's sections, which any number of threads may share. Those of strings end with a NUL. */
struct raw_file {
    bool has_merged_strings; /* All of a program's units share `str`. */
    struct reader info, types, abbrev, line, str, line_str, str_offsets;
    const struct raw_file *dwz; /* May be NULL. */
};

/* Empty if it is missing or compressed. */
struct reader raw_section(Elf *elf, const char *name);

/* Without what follows the last NUL. */
struct reader raw_whole_strings(struct reader strings);

/* Of a program or a .dwo file, in which nothing is compressed any more. */
struct raw_file raw_file_of(Elf *elf);

/* One thread's abbreviations and tables of units. Start with a zeroed one. */
struct raw_memory {
    struct arena arena;
    struct abbrevs_entry *abbrevs;
    struct directory *directories;
    uint64_t abbrev_bytes;
};

/* Both end the use of all units that were opened with it. The first frees it if it is large. */
void raw_memory_trim(struct raw_memory *memory);
void raw_memory_free(struct raw_memory *memory);

#define AUTO_RAW_MEMORY CLEANUP(raw_memory_free)

struct raw_unit {
    struct raw_memory *memory;
    const struct raw_file *file;
    const uint8_t *start, *root, *end;
    struct raw_format format;
    const uint8_t *abbrev_field; /* In the header. */
    struct raw_abbrevs abbrevs;
    uint64_t str_offsets_base;
    uint64_t signature, type_offset; /* A type unit's. */
};

/* The unit whose header is at `start`. False if there is no sound one. */
bool raw_unit_open(struct raw_memory *memory, const struct raw_file *file, const uint8_t *start,
                   struct raw_unit *unit);

/* The same for the one that holds an offset in .debug_info, and for a type unit. */
bool raw_unit_holding(struct raw_memory *memory, const struct raw_file *file, uint64_t offset,
                      struct raw_unit *unit);
bool raw_unit_of_type(struct raw_memory *memory, const struct raw_file *file, uint64_t signature,
                      struct raw_unit *unit);
