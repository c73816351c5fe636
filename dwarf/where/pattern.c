/* A FUNCTION with * or ?: each function whose name matches, as though it had been named. */
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/slow.h"
#include "dwarf/source/names.h"
#include "dwarf/where/resolver.h"

enum {
    PATTERN_MAX_NAMES = 2000 /* In one module. */
};

struct matched_name {
    char *text;
    UT_hash_handle hh;
};

struct matching {
    struct suggestions listener;
    const char *pattern;
    struct matched_name *names;
};

/* Outer scopes may be left out, as in any WHERE. */
static bool matches(const char *pattern, const char *name)
{
    if (!strstr(pattern, "::"))
        return fnmatch(pattern, name_last_part(name), 0) == 0;
    for (const char *rest = name; rest; rest = (rest = strstr(rest, "::")) ? rest + 2 : NULL) {
        if (fnmatch(pattern, rest, 0) == 0)
            return true;
    }
    return false;
}

static void consider(struct suggestions *listener, const char *name)
{
    struct matching *matching = CONTAINER_OF(listener, struct matching, listener);
    struct matched_name *known;
    if (HASH_COUNT(matching->names) > PATTERN_MAX_NAMES || !matches(matching->pattern, name))
        return;
    HASH_FIND_STR(matching->names, name, known);
    if (known)
        return;
    known = NEW(struct matched_name);
    known->text = xstrdup(name);
    HASH_ADD_STR(matching->names, text, known);
}

/* A function that is inlined everywhere has no symbol. */
static void find_names(struct matching *matching, struct module *module)
{
    size_t count;
    const struct symbol *symbols = symbols_in_file(module, &count);
    for (size_t i = 0; i < count && !slow_work_cancelled(); i++) {
        AUTO_FREE char *name =
            symbols[i].type == STT_FUNC ? symbol_demangle(symbols[i].name, false) : NULL;
        if (name)
            consider(&matching->listener, name);
    }
    names_suggest(module, NAME_FUNCTION, &matching->listener);
}

static void free_name(struct matched_name *name)
{
    free(name->text);
    free(name);
}

static const void *function_of(const struct where_place *place)
{
    return place->is_inlined ? place->scopes->addr : NULL;
}

static int compare_places(const void *first, const void *second)
{
    const struct where_place *a = first, *b = second;
    return COMPARE(a->address, b->address)
               ?: COMPARE((uintptr_t)function_of(a), (uintptr_t)function_of(b));
}

/* Several names can lead to one place. */
static void add_distinct(UT_array *found, UT_array *places)
{
    if (utarray_len(found))
        utarray_sort(found, compare_places);
    const struct where_place *last = NULL;
    ARRAY_EACH(const struct where_place, place, found) {
        if (!last || compare_places(last, place) != 0)
            utarray_push_back(places, place);
        last = place;
    }
}

struct error *where_resolve_pattern(const struct resolver *resolver)
{
    struct matching matching = { { .listen = consider }, .pattern = resolver->where->function };
    find_names(&matching, resolver->module);
    bool has_too_many = HASH_COUNT(matching.names) > PATTERN_MAX_NAMES;
    AUTO_ARRAY UT_array found = ARRAY_OF(struct where_place);
    struct where one = *resolver->where;
    for (struct matched_name *name = matching.names; name && !has_too_many; name = name->hh.next) {
        one.function = name->text;
        error_free(where_resolve_function(
            &(struct resolver){ &one, resolver->modules, resolver->module, &found }));
    }
    HASH_FREE_ALL(matching.names, free_name);
    add_distinct(&found, resolver->places);
    return has_too_many
               ? error_new(ERROR_LIMIT, "'%s' matches over %d functions of %s; narrow it",
                           matching.pattern, PATTERN_MAX_NAMES, module_path(resolver->module))
               : NULL;
}
