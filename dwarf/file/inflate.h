/* Compressed debug sections. Inflating them is the greatest cost of a first stack, so it is done on
 * every processor and the results are cached. libelf 0.188 takes three times as long, and does not
 * know zstd. */
#pragma once

#include "base/slow.h"
#include "dwarf/file/elffile.h"
#include "dwarf/file/progress.h"

/* Start with a zeroed one. */
struct inflation {
    struct elf_file copy; /* The result. It stays empty where nothing is compressed. */
    struct inflation_plan *plan;
    struct slow_call *call; /* While this is set, other threads read the file. */
};

/* Makes a file in memory with those debug sections of `file` that dwstub or libdw read, all
 * inflated. After ERROR_CANCELLED the work goes on, and a second call waits for it again. `name` is
 * for messages. */
MUST_USE struct error *inflate_debug_sections(struct inflation *inflation,
                                              const struct elf_file *file, const char *name,
                                              struct progress *progress);

/* Its call, if any, must have returned. */
void inflation_free(struct inflation *inflation);

/* The same at once, for a .dwo file. gcc gives each type unit there a section of its own, and libdw
 * reads only the first of each name, so those are joined too. Of an object file, only the .dwo
 * sections are kept. False if the file needs none of that, or is damaged. */
bool inflate_dwo_sections(const struct elf_file *file, struct elf_file *copy);
