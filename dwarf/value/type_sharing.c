#include "dwarf/value/type_sharing.h"

#include "base/alloc.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/units.h"

typedef bool name_test(const char *name, const void *argument);

static bool any_import(struct module *module, name_test *test, const void *argument)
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
                test(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", argument))
                return true;
    }
    return false;
}

static bool is_same(const char *name, const void *other)
{
    return !strcmp(name, other);
}

static bool imports(struct module *module, const char *name)
{
    return any_import(module, is_same, name);
}

/* Whether the symbol is a member, the vtable or the type information of the class, which lies in no
 * namespace, and comes from the class's module. */
static bool belongs_to(const char *symbol, const void *argument)
{
    static const char *const openings[] = { "_ZN", "_ZNK", "_ZTV", "_ZTI" };
    const struct type *class = argument;
    const char *name = type_own_name(class);
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        AUTO_FREE char *start = xasprintf("%s%zu%s", openings[i], strlen(name), name);
        if (!strncmp(symbol, start, strlen(start)))
            return symbol_exported(class->module, symbol);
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
    return any_import(declaration->module, belongs_to, definition) ||
           is_offered_to(definition, declaration->module) ||
           is_offered_to(declaration, definition->module);
}

/* As its result, or through an argument such as `T **`. */
static bool hands_out(struct module *module, Dwarf_Die *function, const char *name)
{
    DIE_EACH_CHILD(child, function) {
        const struct type *target = type_of_die(module, &child)->target;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && target && target->target &&
            leads_to(target, name))
            return true;
    }
    return leads_to(type_of_die(module, function), name);
}

bool type_is_handed_in(const struct type *type)
{
    Dwarf_Die die = type->die, unit;
    if (!dwarf_diecu(&die, &unit, NULL, NULL))
        return false;
    DIE_EACH_CHILD(child, &unit)
        if (dwarf_tag(&child) == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) &&
            hands_out(type->module, &child, type_own_name(type)) &&
            imports(type->module, die_symbol_name(&child) ?: "?"))
            return true;
    return false;
}
