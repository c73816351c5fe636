/* Names that are declared outside functions. The search widens from the place's source file to what
 * the linker shares between files, and only then to what other files keep to themselves. It reads
 * no more debug information than it must. */
#include "base/alloc.h"
#include "dwarf/expr/candidates.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/units.h"

enum {
    OBJECTS = NAME_VARIABLE | NAME_FUNCTION,
};

struct search {
    const struct lookup *lookup;
    const UT_array *visible;
    struct modules *modules;
    struct module *current, *program; /* Either may be NULL. */
    struct node *node;
};

static struct search search_for(const struct lookup *lookup, const UT_array *visible,
                                struct node *node)
{
    struct modules *modules = lookup->scope->modules;
    return (struct search){ lookup,
                            visible,
                            modules,
                            lookup->scope->module,
                            modules_count(modules) ? modules_at(modules, 0) : NULL,
                            node };
}

static unsigned wanted_kinds(const struct lookup *lookup)
{
    static const unsigned kinds[] = {
        [WANT_ANY] = OBJECTS | NAME_ENUMERATOR | NAME_TYPEDEF | NAME_TAG | NAME_IMPORT,
        [WANT_TAG] = NAME_TAG | NAME_IMPORT,
        [WANT_SCOPE] = NAME_NAMESPACE | NAME_TYPEDEF | NAME_TAG | NAME_IMPORT,
    };
    return kinds[lookup->wanted];
}

static struct choice choose(const struct search *search, struct module *module, unsigned kinds,
                            enum reach reach)
{
    struct candidates candidates = { search->lookup, search->visible,
                                     kinds & wanted_kinds(search->lookup), reach };
    return module && candidates.kinds ? candidates_choose(&candidates, module)
                                      : (struct choice){ 0 };
}

/* Symbols. */

/* The symbol of that name in `module`, for one namespace. */
static const struct symbol *symbol_in(const struct lookup *lookup, struct module *module,
                                      const struct visible *namespace, bool is_exported)
{
    if (!module || lookup->wanted != WANT_ANY ||
        (lookup->file && !names_path_matches(module_path(module), lookup->file)))
        return NULL;
    const char *name = namespace_symbol_name(lookup->arena, namespace->namespace, lookup->name);
    if (is_exported)
        return symbol_exported(module, name);
    const char *cxx_static = evaluator_printf(lookup->arena, "_ZL%zu%s", strlen(name), name);
    return symbol_named(module, name) ?: symbol_named(module, cxx_static);
}

/* The same for the nearest namespace that has one. */
static const struct symbol *nearest_symbol(const struct search *search, struct module *module,
                                           bool is_exported)
{
    const struct symbol *nearest = NULL;
    int nearness = -1;
    ARRAY_EACH(const struct visible, namespace, search->visible) {
        const struct symbol *symbol =
            namespace->nearness > nearness
                ? symbol_in(search->lookup, module, namespace, is_exported)
                : NULL;
        nearest = symbol ?: nearest;
        nearness = symbol ? namespace->nearness : nearness;
    }
    return nearest;
}

static bool is_variable(const struct symbol *symbol)
{
    return symbol && (symbol->type == STT_OBJECT || symbol->type == STT_TLS);
}

/* The first library that exports a variable of the name, or NULL. */
static struct module *variable_exporter(const struct search *search)
{
    for (size_t i = 1; i < modules_count(search->modules); i++)
        if (is_variable(nearest_symbol(search, modules_at(search->modules, i), true)))
            return modules_at(search->modules, i);
    return NULL;
}

const struct visible *lookup_nearer_symbol(const struct lookup *lookup, const UT_array *visible,
                                           int nearness)
{
    struct modules *modules = lookup->scope->modules;
    ARRAY_EACH(const struct visible, namespace, visible) {
        for (size_t i = 0; namespace->nearness > nearness && i < modules_count(modules); i++) {
            struct module *module = modules_at(modules, i);
            if (is_variable(symbol_in(lookup, module, namespace, module != lookup->scope->module)))
                return namespace;
        }
    }
    return NULL;
}

/* The type that any module's debug information gives to an exported variable, or NULL. */
static const struct type *declared_type(const struct search *search)
{
    for (size_t i = 0; i < modules_count(search->modules); i++) {
        struct module *module = modules_at(search->modules, i);
        for (struct name_entry *entry =
                 names_in_module(module, search->lookup->name, NAMES_OUTSIDE_FUNCTIONS);
             entry; entry = entry->next)
            if (entry->kind == NAME_VARIABLE && entry_is_shared(entry) &&
                namespace_of_entry(search->visible, module, entry) &&
                die_has_known_type(module, &entry->die))
                return type_of_die(module, &entry->die);
    }
    return NULL;
}

/* Accepts a NULL symbol. */
static struct error *check_no_namesake(const struct search *search, struct module *module,
                                       const struct symbol *symbol)
{
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0; symbol && symbol->binding == STB_LOCAL && i < count; i++)
        if (!strcmp(symbols[i].name, symbol->name) &&
            symbol_as_loaded(module, &symbols[i])->address != symbol->address)
            return error_new(ERROR_NOT_FOUND,
                             "several files have a static '%s', and not all have debug information",
                             search->lookup->name);
    return NULL;
}

/* Accepts a NULL symbol. */
static struct error *bind_symbol(const struct search *search, struct module *module,
                                 const struct symbol *symbol)
{
    if (!symbol)
        return NULL;
    TRY(check_no_namesake(search, module, symbol));
    struct node *node = search->node;
    node->kind = symbol->type == STT_TLS ? NODE_THREAD_LOCAL : NODE_OBJECT;
    node->module = module;
    node->number = symbol->address;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        node->type = type_builtin(search->lookup->arena, BUILTIN_FUNCTION);
    else if (symbol->binding != STB_LOCAL)
        node->type = declared_type(search);
    return NULL;
}

/* Entries. */

static struct error *ambiguous(const struct lookup *lookup, const char *first, const char *second)
{
    if (!strcmp(first, second))
        return error_new(ERROR_NOT_FOUND, "'%s' has several meanings in the same file",
                         lookup->name);
    return error_new(ERROR_NOT_FOUND, "'%s' has several meanings; say which, as in %s or %s",
                     lookup->name, first, second);
}

static struct error *rivals(const struct lookup *lookup, const struct choice *a,
                            const struct choice *b)
{
    return ambiguous(lookup, choice_spelling(lookup->arena, a, b),
                     choice_spelling(lookup->arena, b, a));
}

/* A file need not record what it only declares, so another's variable may hide the choice. */
static struct error *check_not_hidden(const struct search *search, const struct choice *choice)
{
    const struct lookup *lookup = search->lookup;
    if (choice->rival)
        return rivals(lookup, choice, &(struct choice){ choice->module, .entry = choice->rival });
    const struct visible *nearer =
        lookup_nearer_symbol(lookup, search->visible, choice->namespace->nearness);
    if (!nearer)
        return NULL;
    const char *scope = name_entry_scope(choice->module, choice->entry);
    return ambiguous(lookup, evaluator_printf(lookup->arena, "%s::%s", scope, lookup->name),
                     evaluator_printf(lookup->arena, "%s::%s", nearer->namespace, lookup->name));
}

/* Accepts a choice of nothing. */
static struct error *bind_choice(const struct search *search, struct choice choice)
{
    struct name_entry *entry = choice.entry;
    if (!entry)
        return NULL;
    TRY(check_not_hidden(search, &choice));
    if (entry->kind == NAME_ENUMERATOR) {
        bind_enumerator(type_from_die(choice.module, &entry->enumeration), entry->name,
                        search->node);
        return NULL;
    }
    return bind_declaration(search->lookup, choice.module, &entry->die, search->node);
}

/* As bind_choice, for what is known to be a definition. */
static struct error *bind_definition(const struct search *search, struct choice choice)
{
    if (!choice.entry || choice.entry->kind != NAME_VARIABLE)
        return bind_choice(search, choice);
    TRY(check_not_hidden(search, &choice));
    bind_variable(variable_from_die(choice.module, &choice.entry->die), NODE_VARIABLE,
                  search->node);
    return NULL;
}

/* What the module's files share with each other, by its debug information or else its symbols. */
static struct error *search_shared(const struct search *search, struct module *module,
                                   unsigned kinds)
{
    if (!module || is_bound(search->node))
        return NULL;
    TRY(bind_definition(search, choose(search, module, kinds, REACH_SHARED)));
    const struct symbol *symbol =
        is_bound(search->node) ? NULL : nearest_symbol(search, module, false);
    bool is_meant =
        symbol && symbol->binding != STB_LOCAL && (kinds == OBJECTS || is_variable(symbol));
    return bind_symbol(search, module, is_meant ? symbol : NULL);
}

/* A thread often waits in libc, whose debug information need not be read to see that it lacks the
 * name. */
static struct error *search_current_library(const struct search *search, unsigned kinds)
{
    bool may_have =
        search->current != search->program &&
        (search->lookup->language != LANGUAGE_C || nearest_symbol(search, search->current, false));
    return may_have ? search_shared(search, search->current, kinds) : NULL;
}

static struct error *search_exports(const struct search *search)
{
    for (size_t i = 0; i < modules_count(search->modules) && !is_bound(search->node); i++) {
        struct module *module = modules_at(search->modules, i);
        if (nearest_symbol(search, module, true))
            TRY(search_shared(search, module, OBJECTS));
    }
    return NULL;
}

/* The program's names come before the libraries', but a library's exported variable is as likely to
 * be meant as one that the program does not offer to the place. */
static struct error *search_program(const struct search *search)
{
    const struct lookup *lookup = search->lookup;
    if (is_bound(search->node) || !search->program)
        return NULL;
    if (search->current == search->program || nearest_symbol(search, search->program, true) ||
        !variable_exporter(search))
        TRY(search_shared(search, search->program, OBJECTS));
    if (is_bound(search->node))
        return NULL;

    struct choice choice = choose(search, search->program, ~0U, REACH_ALL);
    const struct symbol *symbol = nearest_symbol(search, search->program, false);
    struct module *exporter = choice.entry || symbol ? variable_exporter(search) : NULL;
    if (!exporter && !choice.entry)
        return bind_symbol(search, search->program, symbol);
    if (!exporter)
        return bind_definition(search, choice)
                   ?: check_no_namesake(search, search->program,
                                        is_variable(symbol) ? symbol : NULL);
    if (choice.entry && choice.entry->kind == NAME_TAG)
        return NULL;
    struct evaluator *arena = lookup->arena;
    return ambiguous(
        lookup,
        choice.entry ? choice_spelling(arena, &choice, NULL)
                     : evaluator_printf(arena, "'./%s'::%s",
                                        lbasename(module_path(search->program)), lookup->name),
        evaluator_printf(arena, "'%s'::%s", lbasename(module_path(exporter)), lookup->name));
}

/* Whether some of its source files could have a name without dwstub seeing it. */
static bool has_blind_spot(struct module *module)
{
    for (struct unit_cursor at = { .module = module }; module && unit_next(&at);)
        if (dwarf_tag(&at.die) == DW_TAG_skeleton_unit ||
            dwarf_hasattr(&at.die, DW_AT_GNU_addr_base))
            return true;
    return module && !module_dwarf(module);
}

/* What the libraries do not export. The place's own comes first; the others must agree. */
static struct error *search_libraries(const struct search *search)
{
    struct choice found = choose(search, search->current, ~0U, REACH_ALL);
    bool is_settled = found.entry;
    for (size_t i = 1; i < modules_count(search->modules) && !is_settled; i++) {
        struct choice choice = choose(search, modules_at(search->modules, i), ~0U, REACH_ALL);
        if (choice.entry && found.entry && !choices_agree(&found, &choice))
            return rivals(search->lookup, &found, &choice);
        found = found.entry ? found : choice;
        is_settled = found.entry && found.entry->kind != NAME_VARIABLE;
    }
    if (found.entry && found.entry->kind & (NAME_VARIABLE | NAME_ENUMERATOR) &&
        found.module != search->current && !search->lookup->file &&
        (has_blind_spot(search->current) || has_blind_spot(search->program)))
        return error_new(ERROR_NOT_FOUND,
                         "'%s' may be in code that has no debug information; for the one in %s, "
                         "write %s",
                         search->lookup->name, lbasename(module_path(found.module)),
                         choice_spelling(search->lookup->arena, &found, NULL));
    TRY(bind_definition(search, found));
    for (size_t i = 1; i < modules_count(search->modules) && !is_bound(search->node); i++) {
        struct module *module = modules_at(search->modules, i);
        TRY(bind_symbol(search, module, nearest_symbol(search, module, false)));
    }
    return NULL;
}

struct error *lookup_in_unit(const struct lookup *lookup, const UT_array *visible,
                             struct node *node)
{
    if (!lookup->unit.cu || lookup->file)
        return NULL;
    struct search search = search_for(lookup, visible, node);
    struct choice choice = choose(&search, search.current, ~0U, REACH_DECLARED);
    /* A variable of the same name may be declared beside a global struct, and not be recorded. */
    bool may_be_hidden = choice.entry && choice.entry->kind == NAME_TAG &&
                         lookup->wanted == WANT_ANY && !*choice.namespace->namespace;
    return may_be_hidden ? NULL : bind_choice(&search, choice);
}

struct error *lookup_global(const struct lookup *lookup, const UT_array *visible, struct node *node)
{
    struct search search = search_for(lookup, visible, node);
    TRY(lookup_in_unit(lookup, visible, node));
    if (!is_bound(node))
        TRY(search_current_library(&search, NAME_VARIABLE));
    TRY(search_program(&search));
    if (!is_bound(node))
        TRY(search_current_library(&search, OBJECTS));
    TRY(search_exports(&search));
    return is_bound(node) ? NULL : search_libraries(&search);
}

struct error *lookup_definition(const struct lookup *outer, struct module *module,
                                Dwarf_Die *declaration, struct node *node)
{
    struct expr_scope place = { outer->scope->view, outer->scope->modules, .module = module };
    struct lookup lookup = { outer->arena, &place, language_of(declaration),
                             names_source_unit(declaration), .name = dwarf_diename(declaration) };
    if (!lookup.name || !place.modules)
        return NULL;
    AUTO_FREE char *scope = names_scope_of(module, declaration);
    AUTO_FREE char *squeezed = name_squeezed(scope);
    AUTO_ARRAY UT_array visible = ARRAY_OF(struct visible);
    utarray_push_back(&visible, &(struct visible){ .namespace = squeezed });

    struct search search = search_for(&lookup, &visible, node);
    struct choice own = choose(&search, module, OBJECTS, REACH_DECLARED);
    if (own.entry && entry_has_substance(module, own.entry))
        return bind_definition(&search, own);
    if (!die_flag(declaration, DW_AT_external) && lookup.language != LANGUAGE_RUST) {
        /* With link-time optimisation, a static has its place in another unit's DIE. */
        own = choose(&search, module, OBJECTS, REACH_ALL);
        return own.entry && own.entry->unit == lookup.unit.cu ? bind_definition(&search, own)
                                                              : NULL;
    }

    TRY(search_shared(&search, module, OBJECTS));
    TRY(search_exports(&search));
    for (size_t i = 0; i < modules_count(place.modules); i++)
        TRY(search_shared(&search, modules_at(place.modules, i), OBJECTS));
    return NULL;
}
