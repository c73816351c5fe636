#include "dwarf/module/mapping.h"

#include "base/slow.h"
#include "dwarf/file/elffile.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/memo.h"

/* Their names are $a, $x, $t and $d, perhaps with a suffix after a dot. */
static bool kind_of(const char *name, enum mapping_kind *kind)
{
    if (!name || name[0] != '$' || !name[1] || !strchr("axtd", name[1]) ||
        (name[2] && name[2] != '.'))
        return false;
    *kind = name[1] == 'd' ? MAPPING_DATA : name[1] == 't' ? MAPPING_THUMB : MAPPING_CODE;
    return true;
}

static bool add_mappings(Elf *elf, UT_array *mappings)
{
    GElf_Shdr table, section;
    Elf_Data *symbols = elf_getdata(elf_section(elf, ".symtab", &table), NULL);
    GElf_Sym entry;
    for (int i = 0; !slow_work_cancelled() && gelf_getsym(symbols, i, &entry); i++) {
        struct mapping mapping;
        if (!kind_of(elf_strptr(elf, table.sh_link, entry.st_name), &mapping.kind) ||
            !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &section) ||
            !(section.sh_flags & SHF_EXECINSTR))
            continue;
        mapping.span = (struct span){ entry.st_value, section.sh_addr + section.sh_size };
        utarray_push_back(mappings, &mapping);
    }
    return utarray_len(mappings) > 0;
}

static void read_mappings(struct module *module, UT_array *mappings)
{
    if (!add_mappings(module_elf(module), mappings))
        add_mappings(module_debug_elf(module), mappings);
    spans_sort(mappings);
    for (size_t i = 1; i < utarray_len(mappings); i++) {
        struct mapping *next = ARRAY_AT(struct mapping, mappings, i);
        next[-1].span.end = MIN(next[-1].span.end, next->span.start);
    }
}

struct mapping mapping_at(struct module *module, uint64_t address)
{
    static const struct array_kind kind = { sizeof(struct mapping), read_mappings };
    if (!module || !module_arch(module)->has_mapping_symbols)
        return (struct mapping){ 0 };
    uint64_t bias = module_bias(module);
    const struct mapping *found = spans_find(shared_array(module, &kind), address - bias);
    if (!found)
        return (struct mapping){ 0 };
    return (struct mapping){ { bias + found->span.start, bias + found->span.end }, found->kind };
}
