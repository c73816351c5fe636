/* Compressed debug sections. Inflating the C library's is the greatest cost of a first stack, and
 * libelf, which would do it with zlib and for every section, takes three times as long. */
#pragma once

#include "dwarf/file/elffile.h"

/* Makes `copy` a file in memory with those debug sections of `elf` that dwstub or libdw read, all
 * inflated. It stays empty where `elf` itself will do. `name` is for messages. */
MUST_USE struct error *inflate_debug_sections(Elf *elf, const char *name, struct elf_file *copy);

/* A file in memory that libdw accepts, but in which it finds no DIE and no string. */
void make_blank_debug_file(struct elf_file *file);
