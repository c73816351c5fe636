/* Names that are declared outside functions. The search widens from the place's source file to what
 * the linker shares between files, and only then to what other files keep to themselves. It reads
 * no more debug information than it must. */
#include "base/alloc.h"
#include "dwarf/expr/candidates.h"
#include "dwarf/source/units.h"

enum {
    OBJECTS = NAME_VARIABLE | NAME_FUNCTION,
};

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

/* Accepts a choice of nothing. */
static struct error *bind_choice(const struct lookup *lookup, struct choice choice,
                                 struct node *node)
{
    struct name_entry *entry = choice.entry;
    if (!entry)
        return NULL;
    if (choice.rival)
        return rivals(lookup, &choice, &(struct choice){ choice.module, .entry = choice.rival });
    /* A file need not record what it only declares, so another's variable may hide the choice. */
    const struct visible *nearer = lookup_nearer_symbol(lookup, choice.namespace->nearness);
    if (nearer)
        return ambiguous(
            lookup,
            evaluator_printf(lookup->arena, "%s::%s", name_entry_scope(choice.module, entry),
                             lookup->name),
            evaluator_printf(lookup->arena, "%s::%s", nearer->namespace, lookup->name));

    if (entry->kind == NAME_VARIABLE && choice.is_definition)
        bind_variable(variable_from_die(choice.module, &entry->die), NODE_VARIABLE, node);
    else if (entry->kind == NAME_ENUMERATOR)
        bind_enumerator(type_from_die(choice.module, &entry->enumeration), entry->name, node);
    else
        return bind_declaration(lookup, choice.module, &entry->die, node);
    return NULL;
}

/* What the module's files share with each other, by its debug information or else its symbols. */
static struct error *search_shared(const struct lookup *lookup, struct module *module,
                                   unsigned kinds, struct node *node)
{
    if (!module || is_bound(node))
        return NULL;
    TRY(bind_choice(lookup, choose(lookup, module, kinds, REACH_SHARED), node));
    const struct symbol *symbol = is_bound(node) ? NULL : lookup_symbol(lookup, module, false);
    bool is_meant =
        symbol && symbol->binding != STB_LOCAL && (kinds == OBJECTS || is_variable(symbol));
    return bind_symbol(lookup, module, is_meant ? symbol : NULL, node);
}

/* A thread often waits in libc, whose debug information need not be read to see that it lacks the
 * name. */
static struct error *search_own_library(const struct lookup *lookup, unsigned kinds,
                                        struct node *node)
{
    struct module *own = lookup->scope->module;
    bool may_have = !is_bound(node) && own != nth_module(lookup, 0) &&
                    (lookup->language != LANGUAGE_C || lookup_symbol(lookup, own, false));
    return may_have ? search_shared(lookup, own, kinds, node) : NULL;
}

static struct error *search_exports(const struct lookup *lookup, struct node *node)
{
    struct module *module;
    for (size_t i = 0; !is_bound(node) && (module = nth_module(lookup, i)); i++)
        if (lookup_symbol(lookup, module, true))
            TRY(search_shared(lookup, module, OBJECTS, node));
    return NULL;
}

/* The first library that exports a variable of the name, or NULL. */
static struct module *variable_exporter(const struct lookup *lookup)
{
    struct module *module;
    for (size_t i = 1; (module = nth_module(lookup, i)); i++)
        if (is_variable(lookup_symbol(lookup, module, true)))
            break;
    return module;
}

/* How a user can name a choice, or else the module's symbol. */
static const char *spelling(const struct lookup *lookup, const struct choice *choice)
{
    const char *file = lbasename(module_path(choice->module));
    return choice->entry ? choice_spelling(lookup->arena, choice, NULL)
                         : evaluator_printf(lookup->arena, "'%s%s'::%s",
                                            strchr(file, '.') ? "" : "./", file, lookup->name);
}

/* The program's names come before the libraries', but a library's exported variable is as likely to
 * be meant as one that the program does not offer to the place. */
static struct error *search_program(const struct lookup *lookup, struct node *node)
{
    struct module *program = nth_module(lookup, 0);
    if (is_bound(node) || !program)
        return NULL;
    if (lookup->scope->module == program || lookup_symbol(lookup, program, true) ||
        !variable_exporter(lookup))
        TRY(search_shared(lookup, program, OBJECTS, node));
    if (is_bound(node))
        return NULL;

    struct choice choice = choose(lookup, program, ~0U, REACH_ALL);
    const struct symbol *symbol = lookup_symbol(lookup, program, false);
    struct choice exported = { .module =
                                   choice.entry || symbol ? variable_exporter(lookup) : NULL };
    if (exported.module)
        return choice.entry && choice.entry->kind == NAME_TAG
                   ? NULL
                   : ambiguous(lookup, spelling(lookup, &choice), spelling(lookup, &exported));
    if (!choice.entry)
        return bind_symbol(lookup, program, symbol, node);
    TRY(bind_choice(lookup, choice, node));
    return check_no_namesake(lookup, program, is_variable(symbol) ? symbol : NULL);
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
static struct error *search_libraries(const struct lookup *lookup, struct node *node)
{
    struct module *own = lookup->scope->module, *module;
    struct choice found = choose(lookup, own, ~0U, REACH_ALL);
    bool is_settled = found.entry;
    for (size_t i = 1; !is_settled && (module = nth_module(lookup, i)); i++) {
        struct choice choice = choose(lookup, module, ~0U, REACH_ALL);
        if (choice.entry && found.entry && !choices_agree(&found, &choice))
            return rivals(lookup, &found, &choice);
        found = found.entry ? found : choice;
        is_settled = found.entry && found.entry->kind != NAME_VARIABLE;
    }
    const struct symbol *symbol = NULL;
    for (size_t i = 1; !found.entry && !symbol && (found.module = nth_module(lookup, i)); i++)
        symbol = lookup_symbol(lookup, found.module, false);

    bool is_value =
        found.entry ? found.entry->kind & (NAME_VARIABLE | NAME_ENUMERATOR) : is_variable(symbol);
    if (is_value && found.module != own && !lookup->file &&
        (has_blind_spot(own) || has_blind_spot(nth_module(lookup, 0))))
        return error_new(
            ERROR_NOT_FOUND,
            "'%s' may be in code that has no debug information; for the one in %s, write %s",
            lookup->name, lbasename(module_path(found.module)), spelling(lookup, &found));
    return bind_choice(lookup, found, node) ?: bind_symbol(lookup, found.module, symbol, node);
}

struct error *lookup_in_unit(const struct lookup *lookup, struct node *node)
{
    if (!lookup->unit.cu || lookup->file)
        return NULL;
    struct choice choice = choose(lookup, lookup->scope->module, ~0U, REACH_DECLARED);
    /* A variable of the same name may be declared beside a global struct, and not be recorded. */
    bool may_be_hidden = choice.entry && choice.entry->kind == NAME_TAG &&
                         lookup->wanted == WANT_ANY && !*choice.namespace->namespace;
    return may_be_hidden ? NULL : bind_choice(lookup, choice, node);
}

struct error *lookup_global(const struct lookup *lookup, struct node *node)
{
    TRY(lookup_in_unit(lookup, node));
    TRY(search_own_library(lookup, NAME_VARIABLE, node));
    TRY(search_program(lookup, node));
    TRY(search_own_library(lookup, OBJECTS, node));
    TRY(search_exports(lookup, node));
    return is_bound(node) ? NULL : search_libraries(lookup, node);
}

struct error *lookup_definition(const struct lookup *outer, struct module *module,
                                Dwarf_Die *declaration, struct node *node)
{
    AUTO_ARRAY UT_array visible = ARRAY_OF(struct visible);
    struct expr_scope place = { outer->scope->view, outer->scope->modules, .module = module };
    struct lookup lookup = { outer->arena,
                             &place,
                             language_of(declaration),
                             names_source_unit(declaration),
                             dwarf_diename(declaration),
                             .visible = &visible };
    if (!lookup.name || !place.modules)
        return NULL;
    AUTO_FREE char *scope = names_scope_of(module, declaration);
    AUTO_FREE char *squeezed = name_squeezed(scope);
    utarray_push_back(&visible, &(struct visible){ .namespace = squeezed });

    struct choice own = choose(&lookup, module, OBJECTS, REACH_DECLARED);
    if (own.is_definition)
        return bind_choice(&lookup, own, node);
    if (!die_flag(declaration, DW_AT_external) && lookup.language != LANGUAGE_RUST) {
        /* With link-time optimisation, a static has its place in another unit's DIE. */
        own = choose(&lookup, module, OBJECTS, REACH_ALL);
        return own.entry && own.entry->unit == lookup.unit.cu ? bind_choice(&lookup, own, node)
                                                              : NULL;
    }
    TRY(search_shared(&lookup, module, OBJECTS, node));
    TRY(search_exports(&lookup, node));
    for (size_t i = 0; (module = nth_module(&lookup, i)); i++)
        TRY(search_shared(&lookup, module, OBJECTS, node));
    return NULL;
}
