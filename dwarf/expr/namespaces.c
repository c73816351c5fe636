/* Which namespaces a name is looked for in, and which of them hides which. */
#include "base/alloc.h"
#include "dwarf/expr/lookup.h"
#include "dwarf/module/memo.h"

enum {
    VISIBLE_MAX_COUNT = 1000
};

const char *qualifier_of(struct evaluator *arena, const char *qualified)
{
    int length = (int)(name_last_part(qualified) - qualified);
    return evaluator_printf(arena, "%.*s", MAX(length - 2, 0), qualified);
}

static bool encloses(const char *outer, const char *inner)
{
    size_t length = strlen(outer);
    return !length || (!strncmp(outer, inner, length) && (!inner[length] || inner[length] == ':'));
}

/* False if it was there already, as near or nearer. */
static bool add(UT_array *visible, const char *namespace, int nearness)
{
    ARRAY_EACH(struct visible, known, visible) {
        if (strcmp(known->namespace, namespace) != 0)
            continue;
        bool is_nearer = nearness > known->nearness;
        known->nearness = MAX(known->nearness, nearness);
        return is_nearer;
    }
    struct visible added = { namespace, nearness };
    utarray_push_back(visible, &added);
    return utarray_len(visible) < VISIBLE_MAX_COUNT;
}

/* Appends the namespaces that the using-directives in `scope` have named by the place. */
static void add_used(const struct lookup *lookup, struct module *module, Dwarf_Die scope,
                     UT_array *used)
{
    static const struct memo_kind kind = { sizeof(UT_array) };
    bool is_new;
    UT_array *directives = shared_record(module, &kind, (uintptr_t)scope.addr, &is_new);
    if (is_new) {
        shared_init_array(module, directives, sizeof(Dwarf_Die));
        DIE_EACH_CHILD(child, &scope)
            if (dwarf_tag(&child) == DW_TAG_imported_module)
                utarray_push_back(directives, &child);
    }
    ARRAY_EACH(Dwarf_Die, directive, directives) {
        Dwarf_Die namespace;
        die_imported_name(directive, &namespace);
        const char *name = full_name(lookup->arena, module, &namespace);
        if (is_namespace(&namespace) &&
            (module != lookup->scope->module || !is_declared_later(lookup, directive)))
            utarray_push_back(used, (const void *)&name);
    }
}

/* False if none of the entries is the namespace. */
static bool add_used_in_entries(const struct lookup *lookup, struct module *module,
                                struct name_entry *entries, Dwarf_CU *unit, const char *namespace,
                                UT_array *used)
{
    const char *parent = qualifier_of(lookup->arena, namespace);
    bool is_known = false;
    for (struct name_entry *entry = entries; entry; entry = entry->next) {
        if (entry->kind != NAME_NAMESPACE || (unit && entry->unit != unit) ||
            strcmp(name_entry_scope(module, entry), parent) != 0)
            continue;
        add_used(lookup, module, entry->die, used);
        is_known = true;
    }
    return is_known;
}

/* Appends to `used` what a namespace's directives name. Each source file has its own; where the
 * place's does not know the namespace, those of the whole program count. */
static void list_used(const struct lookup *lookup, const char *namespace, UT_array *used)
{
    const struct expr_scope *scope = lookup->scope;
    const char *name = name_last_part(namespace);
    Dwarf_Die unit = lookup->unit;
    if (!*namespace && lookup->language == LANGUAGE_CXX && unit.cu)
        add_used(lookup, scope->module, unit, used);
    if (!*namespace || lookup->language == LANGUAGE_RUST || !modules_count(scope->modules))
        return;
    if (unit.cu &&
        add_used_in_entries(lookup, scope->module, names_in_unit(scope->module, &unit, name),
                            unit.cu, namespace, used))
        return;
    struct module *program = modules_at(scope->modules, 0);
    add_used_in_entries(lookup, program, names_in_module(program, name, NAMES_OUTSIDE_FUNCTIONS),
                        NULL, namespace, used);
}

/* What a directive names counts as declared in the nearest namespace that holds both. So does what
 * the directives there name in turn. */
static void add_nominated(const struct lookup *lookup, const char *place, UT_array *used,
                          UT_array *visible)
{
    for (size_t i = 0; i < utarray_len(used); i++) {
        const char *nominated = *ARRAY_AT(const char *, used, i), *common = place;
        while (!encloses(common, nominated))
            common = qualifier_of(lookup->arena, common);
        if (add(visible, nominated, (int)strlen(common)))
            list_used(lookup, nominated, used);
    }
    utarray_clear(used);
}

/* Rust records functions, closures and impl blocks as namespaces too. Returns the module that holds
 * the place, and adds those between to `visible`, unless that is NULL. */
static const char *rust_module(const struct lookup *lookup, UT_array *visible)
{
    const struct expr_scope *scope = lookup->scope;
    Dwarf_Die function = own_function(lookup), type;
    const char *path = full_name(lookup->arena, scope->module, &function);
    const char *name = name_last_part(path);
    path =
        evaluator_printf(lookup->arena, "%.*s", (int)(name - path + name_plain_length(name)), path);
    bool is_method = die_declaring_scope(scope->module, &function, &type) &&
                     dwarf_tag(&type) != DW_TAG_namespace;

    for (bool is_inner = true; *path && is_inner;) {
        if (visible)
            add(visible, path, (int)strlen(path));
        is_inner = *name_last_part(path) == '{';
        path = qualifier_of(lookup->arena, path);
    }
    bool is_in_impl = !strncmp(name_last_part(path), "{impl#", strlen("{impl#"));
    return *path && (is_method || is_in_impl) ? qualifier_of(lookup->arena, path) : path;
}

const char *namespace_of_rust_path(const struct lookup *lookup, const char *path)
{
    const char *module = rust_module(lookup, NULL);
    if (!strcmp(path, "crate"))
        return evaluator_printf(lookup->arena, "%.*s", (int)strcspn(module, ":"), module);
    if (!strcmp(path, "self"))
        return module;
    for (; *module && !strncmp(path, "super", strlen("super")); path += strlen("super::")) {
        module = qualifier_of(lookup->arena, module);
        if (path[strlen("super")] != ':')
            return path[strlen("super")] ? NULL : module;
    }
    return NULL;
}

void namespaces_around(const struct lookup *lookup, const struct enclosing *enclosing)
{
    UT_array *visible = lookup->visible;
    /* A Rust module does not see its parent's names, and `use` leaves no record. */
    if (lookup->language == LANGUAGE_RUST) {
        const char *module = rust_module(lookup, visible);
        add(visible, module, (int)strlen(module));
        add(visible, "", 0);
        return;
    }
    AUTO_ARRAY UT_array used = ARRAY_OF(const char *);
    ARRAY_EACH(Dwarf_Die, scope, enclosing->scopes)
        add_used(lookup, lookup->scope->module, *scope, &used);
    for (const char *place = enclosing->namespace;; place = qualifier_of(lookup->arena, place)) {
        add(visible, place, (int)strlen(place));
        list_used(lookup, place, &used);
        add_nominated(lookup, place, &used, visible);
        if (!*place)
            return;
    }
}

void namespaces_within(const struct lookup *lookup, const char *namespace)
{
    UT_array *visible = lookup->visible;
    AUTO_FREE char *squeezed = name_squeezed(namespace);
    add(visible, evaluator_printf(lookup->arena, "%s", squeezed), VISIBLE_MAX_COUNT);
    AUTO_ARRAY UT_array used = ARRAY_OF(const char *);
    for (size_t i = 0; i < utarray_len(visible) && i < VISIBLE_MAX_COUNT; i++) {
        struct visible user = *ARRAY_AT(struct visible, visible, i);
        utarray_clear(&used);
        list_used(lookup, user.namespace, &used);
        ARRAY_EACH(const char *, nominated, &used)
            add(visible, *nominated, user.nearness - 1);
    }
}

/* How much of the end of the entry's scope, such as "::v2", names inline namespaces. */
static bool ends_in_inline_namespaces(struct module *module, struct name_entry *entry,
                                      size_t length)
{
    Dwarf_Die die = entry->kind == NAME_ENUMERATOR ? entry->enumeration : entry->die;
    size_t covered = 0;
    for (int depth = 0; covered < length && depth < DIE_MAX_DEPTH; depth++) {
        if (!die_declaring_scope(module, &die, &die) || dwarf_tag(&die) != DW_TAG_namespace)
            return false;
        const char *name = dwarf_diename(&die);
        if (name && !die_flag(&die, DW_AT_export_symbols))
            return false;
        covered += name ? strlen("::") + strlen(name) : 0;
    }
    return covered == length;
}

const struct visible *namespace_of_entry(const struct lookup *lookup, struct module *module,
                                         struct name_entry *entry)
{
    AUTO_FREE char *scope = name_squeezed(name_entry_scope(module, entry));
    const struct visible *nearest = NULL;
    ARRAY_EACH(const struct visible, candidate, lookup->visible) {
        if ((nearest && nearest->nearness >= candidate->nearness) ||
            !encloses(candidate->namespace, scope))
            continue;
        size_t rest = strlen(scope) - strlen(candidate->namespace);
        if (!rest ||
            ends_in_inline_namespaces(module, entry, *candidate->namespace ? rest : rest + 2))
            nearest = candidate;
    }
    return nearest;
}
