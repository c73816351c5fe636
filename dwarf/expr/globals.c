/* Names that are declared outside functions. The search widens from the current unit to its module,
 * the executable and the other modules, and reads no more debug information than it must. */
#include "base/alloc.h"
#include "dwarf/expr/lookup.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/source/units.h"

enum {
    ORDINARY_NAMES = NAME_VARIABLE | NAME_FUNCTION | NAME_ENUMERATOR | NAME_TYPEDEF
};

struct search {
    struct evaluator *arena;
    const struct expr_scope *scope;
    const struct lookup_query *query;
    const char *name;      /* The query's last part, */
    const char *qualifier; /* and what precedes that. */
    unsigned kinds;

    Dwarf_Die unit;        /* The current one; zero if there is none. */
    const char *enclosing; /* The namespaces and classes around the current function. */
    bool wants_external;   /* The current unit declares it, so no other unit's static will do. */

    struct node *node;
    struct error *error;
};

static bool is_external(struct name_entry *entry)
{
    return dwarf_hasattr_integrate(&entry->die, DW_AT_external);
}

/* The namespaces that the using-directives of a block, a function or a unit name. */
struct used_namespaces {
    const char *const *names;
    size_t count;
};

static const struct used_namespaces *namespaces_used_in(struct module *module, Dwarf_Die scope)
{
    static const struct memo_kind kind = { sizeof(struct used_namespaces) };
    bool is_new;
    struct used_namespaces *used = memo_record(module, &kind, (uintptr_t)scope.addr, &is_new);
    if (!is_new)
        return used;
    AUTO_ARRAY UT_array names = ARRAY_OF(const char *);
    DIE_EACH_CHILD(child, &scope) {
        Dwarf_Die namespace;
        if (dwarf_tag(&child) != DW_TAG_imported_module ||
            !die_follow(&child, DW_AT_import, &namespace))
            continue;
        AUTO_FREE char *name = die_qualified_name(module, &namespace);
        const char *kept = arena_printf(memo_arena(module), "%s", name ?: "");
        utarray_push_back(&names, (const void *)&kept);
    }
    used->names = (const char *const *)memo_keep_array(module, &names, &used->count);
    return used;
}

/* Whether a using-directive at the current place names the first `length` bytes of `scope`. */
static bool is_used(const struct search *search, const char *scope, size_t length)
{
    const struct expr_scope *place = search->scope;
    for (size_t i = 0; search->unit.cu && !search->query->is_global && i <= place->scope_count;
         i++) {
        Dwarf_Die die = i < place->scope_count ? place->scopes[i] : search->unit;
        const struct used_namespaces *used = namespaces_used_in(place->module, die_origin(&die));
        for (size_t j = 0; j < used->count; j++)
            if (!strncmp(used->names[j], scope, length) && !used->names[j][length])
                return true;
    }
    return false;
}

enum {
    NOT_MEANT = -1,
    NEAR_BY_USING,
    NEAR_AS_TYPED, /* And one more for each byte of the enclosing scope that was left out. */
};

static int nearness(const struct search *search, struct module *module, struct name_entry *entry)
{
    if (!(entry->kind & search->kinds) || !name_entry_is(entry, search->name))
        return NOT_MEANT;
    AUTO_FREE char *scope = name_squeezed(name_entry_scope(module, entry));
    size_t length = strlen(scope), given = strlen(search->qualifier);
    if (entry->kind == NAME_FUNCTION && !given && names_qualified_matches(scope, search->name))
        return NOT_MEANT; /* Inside a class, its name means the class and not a constructor. */
    if (length <= given)
        return strcmp(scope, search->qualifier) ? NOT_MEANT : NEAR_AS_TYPED;
    if (given && (length < given + 2 || scope[length - given - 1] != ':' ||
                  strcmp(scope + length - given, search->qualifier) != 0))
        return NOT_MEANT;
    size_t outer = given ? length - given - strlen("::") : length;
    if (!strncmp(scope, search->enclosing, outer) &&
        (!search->enclosing[outer] || search->enclosing[outer] == ':'))
        return NEAR_AS_TYPED + (int)outer;
    return is_used(search, scope, outer) ? NEAR_BY_USING : NOT_MEANT;
}

static bool is_in_file(struct module *module, struct name_entry *entry, const char *file)
{
    Dwarf_Die unit = names_source_unit(&entry->die);
    return names_path_matches(dwarf_diename(&unit), file) ||
           names_path_matches(die_declared_position(module, &entry->die).file, file);
}

/* Whether there is something behind the name: a place, a constant, code or a type's body. */
static bool has_substance(struct module *module, struct name_entry *entry)
{
    uint64_t address;
    if (entry->kind == NAME_FUNCTION)
        return die_entry_address(module, &entry->die, &address);
    if (entry->kind == NAME_VARIABLE)
        return dwarf_hasattr(&entry->die, DW_AT_location) ||
               dwarf_hasattr_integrate(&entry->die, DW_AT_const_value);
    return !entry->is_declaration;
}

enum {
    RANK_POSSIBLE = 1 << 0,
    RANK_SUBSTANCE = 1 << 1,
    RANK_EXTERNAL = 1 << 2,
    RANK_IN_UNIT = 1 << 3,
    RANK_NEARNESS = 1 << 4,
};

/* The higher the better; 0 for an entry that is not meant. */
static int64_t rank(const struct search *search, struct module *module, struct name_entry *entry)
{
    int near = nearness(search, module, entry);
    if (near == NOT_MEANT ||
        (search->query->file && !is_in_file(module, entry, search->query->file)))
        return 0;
    bool substance = has_substance(module, entry), external = is_external(entry);
    bool in_unit = entry->unit == search->unit.cu;
    bool optimized_out = entry->kind == NAME_VARIABLE && !entry->is_declaration;
    if ((!substance && !optimized_out) || (search->wants_external && !external && !in_unit))
        return 0;
    /* Of a global's entries, the one with its address counts, wherever that is. */
    in_unit &= substance || !external;
    return RANK_POSSIBLE + substance * RANK_SUBSTANCE + external * RANK_EXTERNAL +
           in_unit * RANK_IN_UNIT + (int64_t)near * RANK_NEARNESS;
}

struct choice {
    struct name_entry *entry;
    struct name_entry *rival; /* Another variable that is as likely to be meant. */
    int64_t rank;
};

static struct choice choose(const struct search *search, struct module *module,
                            struct name_entry *entries)
{
    struct choice best = { 0 };
    for (struct name_entry *entry = entries; entry; entry = entry->next) {
        int64_t entry_rank = rank(search, module, entry);
        if (entry_rank > best.rank)
            best = (struct choice){ .entry = entry, .rank = entry_rank };
        else if (entry_rank && entry_rank == best.rank && entry->unit != best.entry->unit &&
                 entry->kind == NAME_VARIABLE && !is_external(entry) &&
                 dwarf_hasattr(&entry->die, DW_AT_location))
            best.rival = entry;
    }
    return best;
}

static void bind_entry(struct module *module, struct name_entry *entry, struct node *node)
{
    uint64_t address;
    if (entry->kind == NAME_VARIABLE) {
        expr_bind_variable(variable_from_die(module, &entry->die), NODE_VARIABLE, node);
    } else if (entry->kind == NAME_ENUMERATOR) {
        node->type = type_from_die(module, &entry->enumeration);
        expr_bind_enumerator(node->type, entry->name, node);
    } else if (entry->kind == NAME_FUNCTION && die_entry_address(module, &entry->die, &address)) {
        node->kind = NODE_OBJECT;
        node->type = type_from_die(module, &entry->die);
        node->number = address;
    } else {
        node->kind = NODE_TYPE;
        node->type = type_from_die(module, &entry->die);
    }
}

static const char *unit_file(struct name_entry *entry)
{
    Dwarf_Die unit = names_source_unit(&entry->die);
    const char *path = dwarf_diename(&unit);
    return path ? path : "?";
}

static struct error *ambiguous(const struct search *search, struct choice choice)
{
    const char *first = unit_file(choice.entry), *second = unit_file(choice.rival);
    if (strcmp(lbasename(first), lbasename(second)) != 0) {
        first = lbasename(first);
        second = lbasename(second);
    }
    const char *name = search->query->name;
    return error_new(ERROR_NOT_FOUND,
                     "several files have a static '%s'; say which, as in '%s'::%s or '%s'::%s",
                     name, first, name, second, name);
}

static bool search_unit(struct search *search)
{
    if (!search->unit.cu || search->query->file)
        return false;
    struct module *module = search->scope->module;
    struct name_entry *entries = names_in_unit(module, &search->unit, search->name);
    search->wants_external = false;
    for (struct name_entry *entry = entries; entry; entry = entry->next)
        search->wants_external |=
            entry->unit == search->unit.cu && entry->is_declaration && entry->kind != NAME_TAG &&
            nearness(search, module, entry) != NOT_MEANT && is_external(entry);

    struct choice choice = choose(search, module, entries);
    if (search->wants_external || !(choice.rank & RANK_IN_UNIT) || !(choice.rank & RANK_SUBSTANCE))
        return false;
    bind_entry(module, choice.entry, search->node);
    return true;
}

/* The type that any module's debug information gives to an exported variable, or NULL. */
static const struct type *declared_type(const struct search *search)
{
    struct modules *modules = search->scope->modules;
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        for (struct name_entry *entry =
                 names_in_module(module, search->name, NAMES_OUTSIDE_FUNCTIONS);
             entry; entry = entry->next)
            if (entry->kind == NAME_VARIABLE && is_external(entry) &&
                nearness(search, module, entry) == NEAR_AS_TYPED)
                return type_of_die(module, &entry->die);
    }
    return NULL;
}

static bool search_symbols(const struct search *search, struct module *module)
{
    if (search->query->file || search->kinds != ORDINARY_NAMES)
        return false;
    const struct symbol *symbol = symbol_named(module, search->query->name);
    if (!symbol || (search->wants_external && symbol->binding == STB_LOCAL))
        return false;

    struct node *node = search->node;
    node->kind = symbol->type == STT_TLS ? NODE_THREAD_LOCAL : NODE_OBJECT;
    node->module = module;
    node->number = symbol->address;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        node->type = type_builtin(search->arena, BUILTIN_FUNCTION);
    else if (symbol->binding != STB_LOCAL)
        node->type = declared_type(search);
    return true;
}

static bool search_module(struct search *search, struct module *module)
{
    struct choice choice =
        choose(search, module, names_in_module(module, search->name, NAMES_OUTSIDE_FUNCTIONS));
    if (!choice.entry)
        return search_symbols(search, module);
    if (choice.rival)
        search->error = ambiguous(search, choice);
    else
        bind_entry(module, choice.entry, search->node);
    return true;
}

/* Whether the module's symbols show that it has something of this name for others to use. */
static bool exports(const struct search *search, struct module *module)
{
    const struct symbol *symbol = symbol_named(module, search->query->name);
    return symbol && symbol->binding != STB_LOCAL;
}

/* The executable's statics come before a library's own: a thread often waits in libc. */
static bool search_nearby(struct search *search)
{
    struct module *current = search->scope->module;
    return search_unit(search) ||
           (current && exports(search, current) && search_module(search, current)) ||
           (modules_count(search->scope->modules) &&
            search_module(search, modules_at(search->scope->modules, 0))) ||
           (current && search_module(search, current));
}

static bool search_everywhere(struct search *search)
{
    struct modules *modules = search->scope->modules;
    for (size_t i = 1; i < modules_count(modules); i++)
        if (exports(search, modules_at(modules, i)) &&
            search_module(search, modules_at(modules, i)))
            return true;
    for (size_t i = 1; i < modules_count(modules); i++)
        if (search_module(search, modules_at(modules, i)))
            return true;
    return false;
}

/* A tag serves as a name, as in C++, unless something else has that name. */
static bool search_with(struct search *search, bool (*method)(struct search *search))
{
    search->kinds = ORDINARY_NAMES;
    if (!search->query->is_tag && method(search))
        return true;
    search->kinds = NAME_TAG;
    return !search->wants_external && method(search);
}

struct error *expr_lookup_global(struct evaluator *arena, const struct expr_scope *scope,
                                 const struct lookup_query *query, struct node *node, bool *found)
{
    struct search search = { arena, scope, query, name_last_part(query->name), .node = node };
    int qualifier_length = MAX((int)(search.name - query->name) - 2, 0);
    AUTO_FREE char *qualifier =
        name_squeezed(evaluator_printf(arena, "%.*s", qualifier_length, query->name));

    AUTO_FREE char *enclosing = NULL;
    if (scope->scope_count) {
        Dwarf_Die function = scope->scopes[scope->scope_count - 1];
        search.unit = names_source_unit(&function);
        enclosing = query->is_global ? NULL : names_scope_of(scope->module, &function);
    }
    AUTO_FREE char *squeezed = name_squeezed(enclosing ?: "");
    search.qualifier = qualifier;
    search.enclosing = squeezed;

    *found = search_with(&search, search_nearby) || search_with(&search, search_everywhere);
    return search.error;
}
