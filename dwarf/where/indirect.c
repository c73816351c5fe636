/* Indirect functions, such as strlen. Their symbol is a resolver that the loader calls once, to
 * pick the real function; a trap there would see no calls. */
#include "dwarf/where/sites.h"

/* False unless entry `index` of a relocation section stores a function of its addend alone. */
static bool read_relocation(const struct resolver *resolver, const GElf_Shdr *header,
                            Elf_Data *data, int index, GElf_Rela *relocation)
{
    if (header->sh_type == SHT_RELA)
        return gelf_getrela(data, index, relocation) && !GELF_R_SYM(relocation->r_info);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain) || GELF_R_SYM(plain.r_info))
        return false;
    *relocation = (GElf_Rela){ .r_offset = plain.r_offset };
    return modules_read_file(resolver->modules, module_bias(resolver->module) + plain.r_offset,
                             &relocation->r_addend, module_arch(resolver->module)->address_size);
}

/* Before relocation, a place holds what the file has, perhaps plus the bias. */
static bool is_as_in_file(const struct resolver *resolver, uint64_t place, uint64_t word)
{
    uint64_t initial = 0;
    modules_read_file(resolver->modules, place, &initial,
                      module_arch(resolver->module)->address_size);
    return word == initial || word == initial + module_bias(resolver->module);
}

/* A module that uses its own indirect function has a relocation whose addend is the resolver, and
 * whose place now holds the choice. */
uint64_t where_indirect_target(const struct resolver *resolver, const struct symbol *symbol)
{
    struct view *view = modules_view(resolver->modules);
    Elf *elf = module_elf(resolver->module);
    uint64_t bias = module_bias(resolver->module), thumb_bit = symbol->is_thumb;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; view && elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !header.sh_entsize ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; data && (size_t)i < data->d_size / header.sh_entsize; i++) {
            GElf_Rela relocation;
            uint64_t chosen;
            if (!read_relocation(resolver, &header, data, i, &relocation) ||
                bias + (uint64_t)relocation.r_addend != symbol->address + thumb_bit ||
                !view_read_word(view, bias + relocation.r_offset, &chosen))
                continue;
            chosen &= ~(uint64_t)view->arch->has_thumb_bit;
            if (chosen != symbol->address &&
                modules_find(resolver->modules, chosen) == resolver->module &&
                !is_as_in_file(resolver, bias + relocation.r_offset, chosen))
                return chosen;
        }
    }
    return 0;
}
