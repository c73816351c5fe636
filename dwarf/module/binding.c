#include "dwarf/module/binding.h"

#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/process/image.h"

struct binding {
    uint64_t slot; /* Where the library's code finds the address; 0 if it does not look. */
    uint64_t copy; /* 0 if the executable has none. */
};

static bool dynamic_relocations(struct module *module, struct relocations *table)
{
    Elf *elf = module_elf(module);
    return elf_relocations(elf, ".rela.dyn", table) || elf_relocations(elf, ".rel.dyn", table);
}

/* By address, not by name: the code may use an alias, such as __environ for environ. */
static uint64_t find_slot(struct module *module, const struct symbol *symbol)
{
    struct relocations table;
    GElf_Shdr got;
    if (!dynamic_relocations(module, &table) || !elf_section(table.elf, ".got", &got))
        return 0;
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        if (relocation.field - got.sh_addr < got.sh_size && relocation.names_object &&
            module->bias + relocation.value == symbol->address)
            return module->bias + relocation.field;
    }
    return 0;
}

/* Only a copy relocation fills in the very object that it names. A file without sections gets the
 * benefit of the doubt. */
static bool is_copy(struct module *executable, uint64_t address)
{
    struct relocations table;
    if (!dynamic_relocations(executable, &table))
        return true;
    for (size_t i = 0; i < table.count; i++) {
        struct relocation relocation = elf_relocation(&table, i);
        if (relocation.names_object && relocation.value == relocation.field &&
            executable->bias + relocation.field == address)
            return true;
    }
    return false;
}

static uint64_t find_copy(struct view *view, struct modules *modules, const struct symbol *symbol)
{
    struct image image;
    uint64_t address =
        image_of_executable(view, &image) ? image_symbol(&image, symbol->name, NULL) : 0;
    struct module *executable = address ? modules_find(modules, address) : NULL;
    return executable && is_copy(executable, address) ? address : 0;
}

uint64_t binding_address(struct view *view, struct module *module, const struct symbol *symbol)
{
    static const struct memo_kind kind = { sizeof(struct binding) };
    bool is_new;
    struct binding *binding = memo_record(module, &kind, (uintptr_t)symbol, &is_new);
    if (is_new)
        *binding =
            (struct binding){ find_slot(module, symbol), find_copy(view, module->set, symbol) };
    uint64_t address;
    if (binding->slot && view_read_word(view, binding->slot, &address) &&
        address != 0) /* It is 0 until the loader has run. */
        return address;
    return binding->copy ? binding->copy : symbol->address;
}
