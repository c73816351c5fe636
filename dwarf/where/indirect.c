/* Indirect functions, such as strlen. Their symbol is a resolver that the loader calls once, to
 * pick the real function; a trap there would see no calls. */
#include "dwarf/file/relocations.h"
#include "dwarf/where/resolver.h"

static uint64_t word_in_file(const struct resolver *resolver, uint64_t slot)
{
    uint64_t word = 0;
    modules_read_file(resolver->modules, slot, &word, module_arch(resolver->module)->address_size);
    return word;
}

/* What the loader has stored for a relocation that calls `symbol`; 0 for any other, and before it
 * has been applied. */
static uint64_t choice_in(const struct resolver *resolver, struct relocation relocation,
                          const struct symbol *symbol)
{
    struct view *view = modules_view(resolver->modules);
    uint64_t bias = module_bias(resolver->module), slot = bias + relocation.field, chosen;
    if (relocation.symbol)
        return 0;
    uint64_t addend =
        relocation.value ?: word_in_file(resolver, slot); /* As 32-bit files have it. */
    if (bias + addend != symbol->address + symbol->is_thumb || !view_read_word(view, slot, &chosen))
        return 0;

    uint64_t initial = word_in_file(resolver, slot);
    if (chosen == initial || chosen == initial + bias)
        return 0;
    chosen = arch_code_address(view->arch, chosen);
    bool is_own = modules_find(resolver->modules, chosen) == resolver->module;
    return is_own && chosen != symbol->address ? chosen : 0;
}

/* A module that uses its own indirect function has a relocation whose addend is the resolver, and
 * whose slot now holds the choice. */
uint64_t where_indirect_target(const struct resolver *resolver, const struct symbol *symbol)
{
    static const char *const sections[] = { ".plt", ".iplt", ".dyn" };
    Elf *elf = modules_view(resolver->modules) ? module_elf(resolver->module) : NULL;
    for (size_t i = 0; elf && i < COUNT_OF(sections); i++) {
        struct relocations table = { 0 };
        elf_relocations(elf, sections[i], &table);
        for (size_t j = 0; j < table.count; j++) {
            uint64_t chosen = choice_in(resolver, elf_relocation(&table, j), symbol);
            if (chosen)
                return chosen;
        }
    }
    return 0;
}
