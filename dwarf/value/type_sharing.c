#include "dwarf/value/type_sharing.h"

#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"

static bool imports(struct module *module, const char *name)
{
    Elf *elf = module_elf(module);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 1; gelf_getsym(data, i, &symbol); i++)
            if (symbol.st_shndx == SHN_UNDEF &&
                !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
                return true;
    }
    return false;
}

/* Under any of its names. */
static bool imports_function(struct module *importer, struct module *module, Dwarf_Die *function)
{
    uint64_t entry;
    const struct symbol *symbol;
    if (!die_entry_address(module, function, &entry))
        return false;
    for (size_t i = 0; (symbol = symbol_starting_at(module, entry, i)); i++)
        if (symbol->binding != STB_LOCAL && imports(importer, symbol->name))
            return true;
    return false;
}

static bool leads_to(const struct type *type, const char *name)
{
    while (type->target)
        type = type->target;
    return !strcmp(type_own_name(type), name);
}

static bool mentions(struct module *module, Dwarf_Die *function, const char *name)
{
    DIE_EACH_CHILD(child, function)
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            leads_to(type_of_die(module, &child), name))
            return true;
    return leads_to(type_of_die(module, function), name);
}

/* Link-time optimisation, type units and dwz move a type away from its functions, so all are
 * tried. */
static bool is_offered_to(const struct type *type, struct module *importer)
{
    const char *name = type_own_name(type);
    for (struct unit_cursor at = { .module = type->module }; unit_next(&at);)
        DIE_EACH_CHILD(child, &at.die)
            if (dwarf_tag(&child) == DW_TAG_subprogram && die_has_code(&child) &&
                mentions(type->module, &child, name) &&
                imports_function(importer, type->module, &child))
                return true;
    return false;
}

bool type_is_shared(const struct type *declaration, const struct type *definition)
{
    return is_offered_to(definition, declaration->module) ||
           is_offered_to(declaration, definition->module);
}
