#include "dwarf/module/plt.h"

#include "dwarf/file/elffile.h"
#include "dwarf/file/relocations.h"

struct span plt_around(struct module *module, uint64_t address)
{
    static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct span table = module_section_span(module, names[i]);
        if (span_holds(table, address))
            return table;
    }
    return (struct span){ 0 };
}

/* Which of the `count` stubs holds the unbiased `address`. With x86's branch tracking, each has a
 * second half in a section of its own. */
static bool stub_index(Elf *elf, const struct arch *arch, uint64_t address, size_t count,
                       size_t *index)
{
    const struct {
        const char *name;
        uint64_t header_size;
    } tables[] = { { ".plt", arch->plt_header_size }, { ".plt.sec", 0 } };
    uint64_t size = count * arch->plt_entry_size;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        GElf_Shdr header;
        if (!elf_section(elf, tables[i].name, &header) ||
            header.sh_size != tables[i].header_size + size)
            continue;
        uint64_t offset = address - header.sh_addr - tables[i].header_size;
        if (offset < size) {
            *index = offset / arch->plt_entry_size;
            return true;
        }
    }
    return false;
}

/* The stubs are in the order of their slots in the GOT, which the relocations need not be. */
const char *plt_function_at(struct module *module, uint64_t address)
{
    const struct arch *arch = module_arch(module);
    struct relocations table;
    if (!arch || !elf_relocations(module_elf(module), ".plt", &table))
        return NULL;
    size_t index;
    if (!stub_index(table.elf, arch, address - module_bias(module), table.count, &index))
        return NULL;
    uint64_t first_slot = UINT64_MAX;
    for (size_t i = 0; i < table.count; i++)
        first_slot = MIN(first_slot, elf_relocation(&table, i).field);
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        if (relocation.field == first_slot + index * arch->address_size)
            return relocation.symbol;
    }
    return NULL;
}
