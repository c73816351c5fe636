/* What to say of a name that is nowhere. */
#include "base/alloc.h"
#include "dwarf/expr/lookup.h"

/* The qualified name of something that has just this name in another scope, or NULL. One whose
 * scope ends as was typed is best, and then the shortest. */
static const char *same_name_elsewhere(struct evaluator *arena, struct module *module,
                                       const struct lookup_query *query)
{
    struct name_entry *best = NULL;
    bool best_matches = false;
    for (struct name_entry *entry =
             names_in_module(module, name_last_part(query->name), NAMES_OUTSIDE_FUNCTIONS);
         entry; entry = entry->next) {
        if (entry->kind & (NAME_INLINED | NAME_IMPORT) || !*name_entry_scope(module, entry))
            continue;
        bool matches = name_entry_matches(module, entry, query->name);
        if (!best || matches > best_matches ||
            (matches == best_matches && strlen(entry->scope) < strlen(best->scope))) {
            best = entry;
            best_matches = matches;
        }
    }
    return best ? evaluator_printf(arena, "%s::%s", best->scope, best->name) : NULL;
}

static void suggest(struct evaluator *arena, const struct expr_scope *scope,
                    const struct lookup_query *query, struct suggestions *near)
{
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    if (scope->scope_count && !query->is_tag)
        scope_variables(scope->module, scope->scopes, scope->scope_count, &variables);
    ARRAY_EACH(const struct variable *, variable, &variables)
        if ((*variable)->name)
            suggestions_offer(near, (*variable)->name);

    /* The first module with anything near has the last word. */
    unsigned kinds =
        query->is_tag ? NAME_TAG : NAME_VARIABLE | NAME_FUNCTION | NAME_ENUMERATOR | NAME_TYPEDEF;
    for (size_t i = 0; i < modules_count(scope->modules) && !near->count; i++) {
        struct module *module = modules_at(scope->modules, i);
        near->names[0] = same_name_elsewhere(arena, module, query);
        near->count = near->names[0] && strcmp(near->names[0], query->name) != 0;
        if (!near->count)
            names_suggest(module, kinds, near);
    }
}

struct error *lookup_not_found(const struct lookup *lookup, const struct lookup_query *query)
{
    const struct expr_scope *scope = lookup->scope;
    struct suggestions near = { .typed = name_last_part(query->name) };
    if (scope->subject)
        return error_new(ERROR_NOT_FOUND, "there is no member, variable or type '%s'", query->name);
    suggest(lookup->arena, scope, query, &near);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    if (query->file)
        return error_new(ERROR_NOT_FOUND, "no source file '%s' defines '%s'%s", query->file,
                         query->name, hint);

    struct module *program = nth_module(lookup, 0);
    bool lacks_dwarf = program && !module_dwarf(program);
    return error_new(ERROR_NOT_FOUND, "no %s '%s' in this scope%s%s",
                     query->is_tag ? "struct, union or enum" : "symbol", query->name,
                     lacks_dwarf ? " (the program has no debug information)" : "", hint);
}
