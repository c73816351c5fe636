/* Names in code without debug information. */
#include "dwarf/expr/candidates.h"

static const char *mangled(struct evaluator *arena, const char *namespace, const char *name)
{
    if (!*namespace)
        return name;
    if (!strcmp(namespace, "std"))
        return evaluator_printf(arena, "_ZSt%zu%s", strlen(name), name);
    AUTO_BUFFER struct buffer mangled = { 0 };
    for (const char *part = namespace; *part; part += strspn(part, ":")) {
        int length = (int)strcspn(part, ":");
        buffer_printf(&mangled, "%d%.*s", length, length, part);
        part += length;
    }
    return evaluator_printf(arena, "_ZN%s%zu%sE", buffer_text(&mangled), strlen(name), name);
}

static const struct symbol *symbol_in(const struct lookup *lookup, struct module *module,
                                      const struct visible *namespace, bool is_exported)
{
    if (!module || lookup->wanted != WANT_ANY ||
        (lookup->file && !names_path_matches(module_path(module), lookup->file)))
        return NULL;
    const char *name = mangled(lookup->arena, namespace->namespace, lookup->name);
    if (is_exported)
        return symbol_exported(module, name);
    const char *cxx_static = evaluator_printf(lookup->arena, "_ZL%zu%s", strlen(name), name);
    return symbol_named(module, name) ?: symbol_named(module, cxx_static);
}

const struct symbol *lookup_symbol(const struct lookup *lookup, struct module *module,
                                   bool is_exported)
{
    const struct symbol *nearest = NULL, *symbol;
    int nearness = -1;
    ARRAY_EACH(const struct visible, namespace, lookup->visible) {
        if (namespace->nearness > nearness &&
            (symbol = symbol_in(lookup, module, namespace, is_exported))) {
            nearest = symbol;
            nearness = namespace->nearness;
        }
    }
    return nearest;
}

const struct visible *lookup_nearer_symbol(const struct lookup *lookup, int nearness)
{
    struct module *module;
    ARRAY_EACH(const struct visible, namespace, lookup->visible)
        for (size_t i = 0; namespace->nearness > nearness && (module = nth_module(lookup, i)); i++)
            if (is_variable(symbol_in(lookup, module, namespace, module != lookup->scope->module)))
                return namespace;
    return NULL;
}

/* The type that any module's debug information gives to an exported variable, or NULL. */
static const struct type *declared_type(const struct lookup *lookup)
{
    struct module *module;
    for (size_t i = 0; (module = nth_module(lookup, i)); i++)
        for (struct name_entry *entry =
                 names_in_module(module, lookup->name, NAMES_OUTSIDE_FUNCTIONS);
             entry; entry = entry->next)
            if (entry->kind == NAME_VARIABLE && entry_is_shared(entry) &&
                namespace_of_entry(lookup, module, entry) &&
                die_has_known_type(module, &entry->die))
                return type_of_die(module, &entry->die);
    return NULL;
}

struct error *check_no_namesake(const struct lookup *lookup, struct module *module,
                                const struct symbol *symbol)
{
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0; symbol && symbol->binding == STB_LOCAL && i < count; i++)
        if (!strcmp(symbols[i].name, symbol->name) &&
            symbol_as_loaded(module, &symbols[i])->address != symbol->address)
            return error_new(ERROR_NOT_FOUND,
                             "several files have a static '%s', and not all have debug information",
                             lookup->name);
    return NULL;
}

struct error *bind_symbol(const struct lookup *lookup, struct module *module,
                          const struct symbol *symbol, struct node *node)
{
    if (!symbol)
        return NULL;
    node->kind = symbol->type == STT_TLS ? NODE_THREAD_LOCAL : NODE_OBJECT;
    node->module = module;
    node->number = symbol->address;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        node->type = type_builtin(lookup->arena, BUILTIN_FUNCTION);
    else if (symbol->binding != STB_LOCAL)
        node->type = declared_type(lookup);
    return check_no_namesake(lookup, module, symbol);
}
