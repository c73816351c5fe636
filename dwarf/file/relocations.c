#include "dwarf/file/relocations.h"

#include "base/alloc.h"
#include "dwarf/file/elffile.h"

bool elf_relocations(Elf *elf, const char *suffix, struct relocations *table)
{
    GElf_Shdr header, symbols_header;
    AUTO_FREE char *rela = xasprintf(".rela%s", suffix), *rel = xasprintf(".rel%s", suffix);
    Elf_Scn *section = elf_section(elf, rela, &header) ?: elf_section(elf, rel, &header);
    if (!section)
        return false;
    Elf_Data *entries = elf_getdata(section, NULL);
    Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
    if (!entries || (entries->d_type != ELF_T_REL && entries->d_type != ELF_T_RELA) ||
        !gelf_getshdr(symbols, &symbols_header))
        return false;
    *table = (struct relocations){
        .elf = elf,
        .entries = entries,
        .symbols = elf_getdata(symbols, NULL),
        .names = symbols_header.sh_link,
        .count = entries->d_size / gelf_fsize(elf, entries->d_type, 1, EV_CURRENT),
    };
    return true;
}

struct relocation elf_relocation(const struct relocations *table, size_t index)
{
    GElf_Rel plain;
    GElf_Rela entry = { 0 };
    if (gelf_getrel(table->entries, (int)index, &plain))
        entry = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
    else
        gelf_getrela(table->entries, (int)index, &entry);
    GElf_Sym symbol = { 0 };
    gelf_getsym(table->symbols, (int)GELF_R_SYM(entry.r_info), &symbol);
    return (struct relocation){
        .field = entry.r_offset,
        .type = (uint32_t)GELF_R_TYPE(entry.r_info),
        .symbol = symbol.st_name ? elf_strptr(table->elf, table->names, symbol.st_name) : NULL,
        .value = symbol.st_value + (uint64_t)entry.r_addend,
        .defined_as = symbol.st_shndx != SHN_UNDEF ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE,
    };
}
