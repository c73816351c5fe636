/* The relocations of an ELF file. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* A section of relocations, with or without addends. */
struct relocations {
    Elf *elf;
    Elf_Data *entries, *symbols;
    size_t names; /* The section that holds the symbols' names. */
    size_t count;
};

struct relocation {
    uint64_t field;
    uint32_t type;
    const char *symbol; /* NULL if it has none. */
    uint64_t value;     /* The symbol's, plus the addend. */
    uint8_t defined_as; /* The symbol's STT_ type if this file defines it, else STT_NOTYPE. */
};

/* Those of .relaSUFFIX or .relSUFFIX, as for ".dyn". False if there is neither. */
bool elf_relocations(Elf *elf, const char *suffix, struct relocations *table);

/* `index` is below table->count. */
struct relocation elf_relocation(const struct relocations *table, size_t index);
