/* The functions of the C++ and Rust runtimes. */
#include "base/alloc.h"
#include "dwarf/where/resolver.h"

/* Since version 1.88, rustc mangles these as if they were in a crate called __rustc. */
static const struct symbol *mangled_by_rustc(struct module *module, const char *name)
{
    AUTO_FREE char *end =
        xasprintf("7___rustc%zu%s%s", strlen(name), *name == '_' ? "_" : "", name);
    size_t count, end_length = strlen(end);
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        size_t length = strncmp(symbol->name, "_RNvCs", 6) == 0 ? strlen(symbol->name) : 0;
        if (length > end_length && strcmp(symbol->name + length - end_length, end) == 0)
            return symbol_as_loaded(module, symbol);
    }
    return NULL;
}

const struct symbol *where_runtime_function(struct modules *modules, struct module *module,
                                            const char *name)
{
    bool is_linked_in = module == modules_at(modules, 0) ||
                        strncmp(lbasename(module_path(module)), "libstd-", 7) == 0;
    const struct symbol *symbol = (is_linked_in ? symbol_named : symbol_exported)(module, name);
    if (!symbol && is_linked_in && strstr(name, "rust_") &&
        symbol_named(module, "rust_eh_personality"))
        symbol = mangled_by_rustc(module, name);
    return symbol && symbol->type == STT_FUNC ? symbol : NULL;
}

/* The runtime's debug information is not read for this. */
void where_resolve_runtime(const struct resolver *resolver)
{
    const struct symbol *symbol =
        where_runtime_function(resolver->modules, resolver->module, resolver->where->function);
    if (!symbol)
        return;
    struct where_place place = { resolver->module, symbol->address, symbol->address,
                                 .is_thumb = symbol->is_thumb };
    utarray_push_back(resolver->places, &place);
}
