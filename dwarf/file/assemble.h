/* ELF files that are made in memory, to give libdw sections that no file has as it needs them. */
#pragma once

#include "dwarf/file/elffile.h"

struct section_piece {
    const char *name; /* Neighbours that have the same name are joined into one section. */
    size_t size;
    uint8_t *place; /* Set by elf_assemble, for the caller to fill. */
};

/* Each section begins on a page of its own. False if memory is short, or there are too many. */
bool elf_assemble(struct section_piece *pieces, size_t count, struct elf_file *file);

/* A file that libdw accepts, but in which it finds no DIE and no string. */
void elf_assemble_blank(struct elf_file *file);
