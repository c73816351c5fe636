/* Telling from a core's memory that a file is another build than the one that was loaded. */
#pragma once

#include "dwarf/file/elffile.h"

/* Whether `dumped`, which reads only what the core itself holds, differs from the file where no
 * program changes it. `start` is the address of the file's first byte. */
bool core_contradicts_file(struct view *dumped, uint64_t start, Elf *elf,
                           const struct elf_headers *headers);
