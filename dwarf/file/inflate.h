/* Compressed debug sections. Inflating the C library's is the greatest cost of a first stack, and
 * libelf, which would do it with zlib and for every section, takes three times as long. */
#pragma once

#include "base/slow.h"
#include "dwarf/file/elffile.h"

/* Start with a zeroed one. */
struct inflation {
    struct elf_file copy; /* The result. It stays empty where nothing is compressed. */
    struct inflation_plan *plan;
    struct slow_call *call; /* While this is set, another thread reads the file. */
};

/* Makes a file in memory with those debug sections of `elf` that dwstub or libdw read, all
 * inflated. After ERROR_CANCELLED the work goes on, and a second call waits for it again. `name` is
 * for messages. */
MUST_USE struct error *inflate_debug_sections(struct inflation *inflation, Elf *elf,
                                              const char *name);

/* Its call, if any, must have returned. */
void inflation_free(struct inflation *inflation);

/* gcc gives each type unit in a .dwo file a section of its own, and libdw reads only the first of
 * each name. Makes a file in memory in which they are joined; false if there is no need. */
bool join_debug_sections(Elf *elf, struct elf_file *file);

/* A file in memory that libdw accepts, but in which it finds no DIE and no string. */
void make_blank_debug_file(struct elf_file *file);
