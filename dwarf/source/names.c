#include "dwarf/source/names.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/die.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/scopes.h"
#include "dwarf/source/units.h"

enum {
    NESTING_MAX_DEPTH = 200
};

struct bucket {
    struct name_entry *first, *last;
    UT_hash_handle hh; /* By plain name. */
};

struct indexed_unit {
    Dwarf_CU *unit;
    uint64_t last_pass;                       /* The last that imported it. */
    unsigned depths;                          /* A bit for each name_depth that is done. */
    size_t added[NAMES_INSIDE_FUNCTIONS + 1]; /* How many entries it has, at each depth. */
    UT_hash_handle hh;
};

/* It belongs to the file, and outlasts cancelled work. */
struct name_index {
    uint64_t passes;
    struct arena arena;
    struct bucket *buckets;
    struct indexed_unit *units;
    unsigned depths; /* Those that are done for every unit. */
};

static void release_index(void *cache)
{
    struct name_index *index = cache;
    HASH_CLEAR(hh, index->buckets);
    HASH_CLEAR(hh, index->units);
    arena_free(&index->arena);
}

static struct name_index *index_of(struct module *module)
{
    static const char kind;
    return memo_find_lasting(&module_file(module)->memo, &kind, sizeof(struct name_index),
                             release_index);
}

Dwarf_Die names_source_unit(Dwarf_Die *die)
{
    Dwarf_Die unit = { 0 };
    dwarf_diecu(die, &unit, NULL, NULL);
    Dwarf_Die origin = *die;
    for (int hop = 0; hop < DIE_MAX_ORIGINS; hop++) {
        Dwarf_Die holder;
        if (!die_follow(&origin, DW_AT_abstract_origin, &origin))
            break;
        if (dwarf_diecu(&origin, &holder, NULL, NULL) && dwarf_tag(&holder) != DW_TAG_partial_unit)
            unit = holder;
    }
    return unit;
}

char *names_scope_of(struct module *module, Dwarf_Die *die)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *scope = die_qualified_name(module, die);
    if (!scope)
        return xstrdup("");
    for (char *at; (at = strstr(scope, anonymous));)
        memmove(at, at + strlen(anonymous), strlen(at) - strlen(anonymous) + 1);
    size_t length = (size_t)(name_last_part(scope) - scope);
    scope[length ? length - 2 : 0] = '\0';
    return scope;
}

const char *name_entry_scope(struct module *module, struct name_entry *entry)
{
    if (entry->scope)
        return entry->scope;
    AUTO_FREE char *scope = names_scope_of(module, &entry->die);
    if (slow_work_cancelled())
        return "";
    return entry->scope = arena_printf(&index_of(module)->arena, "%s", scope);
}

/* One pass over a unit. After one that was cancelled, the next skips the entries that it added. */
struct pass {
    size_t seen, *added;
};

/* A place in such a pass. */
struct walk {
    struct module *module;
    struct name_index *index;
    struct pass *pass;
    enum name_depth depth;
    Dwarf_CU *unit;
    bool has_scopes; /* C has none: a struct declared inside another is global. */
    bool in_function, in_discarded_function;
    const char *scope;
    unsigned nesting;
    struct die_walk *progress;
};

static struct name_entry *add_entry(const struct walk *walk, Dwarf_Die *die, enum name_kind kind)
{
    const char *name =
        kind == NAME_IMPORT ? die_imported_name(die, &(Dwarf_Die){ 0 }) : dwarf_diename(die);
    if (!name || slow_work_cancelled() || ++walk->pass->seen <= *walk->pass->added)
        return NULL;
    *walk->pass->added = walk->pass->seen;
    struct name_index *index = walk->index;
    struct name_entry *entry = arena_alloc(&index->arena, sizeof *entry);
    *entry = (struct name_entry){ .name = name,
                                  .kind = kind,
                                  .is_declaration = dwarf_hasattr(die, DW_AT_declaration),
                                  .die = *die,
                                  .unit = walk->unit,
                                  .scope = walk->scope };
    bool has_origin = dwarf_hasattr(die, DW_AT_abstract_origin);
    if (has_origin)
        entry->unit = names_source_unit(die).cu;
    if (walk->has_scopes &&
        (has_origin || walk->in_function || dwarf_hasattr(die, DW_AT_specification)))
        entry->scope = NULL;

    struct bucket *bucket;
    unsigned length = name_plain_length(name);
    HASH_FIND(hh, index->buckets, name, length, bucket);
    if (bucket) {
        bucket->last->next = entry;
    } else {
        bucket = arena_alloc(&index->arena, sizeof *bucket);
        bucket->first = entry;
        HASH_ADD_KEYPTR(hh, index->buckets, name, length, bucket);
    }
    return bucket->last = entry;
}

static struct indexed_unit *unit_record(struct name_index *index, Dwarf_CU *unit)
{
    struct indexed_unit *record;
    HASH_FIND_PTR(index->units, (void *)&unit, record);
    if (!record) {
        record = arena_alloc(&index->arena, sizeof *record);
        record->unit = unit;
        HASH_ADD_PTR(index->units, unit, record);
    }
    return record;
}

static struct walk enter_scope(struct walk walk, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (name && walk.has_scopes)
        walk.scope =
            *walk.scope ? arena_printf(&walk.index->arena, "%s::%s", walk.scope, name) : name;
    return walk;
}

static void add_enumerators(struct walk walk, Dwarf_Die *enumeration)
{
    DIE_EACH_CHILD(child, enumeration) {
        struct name_entry *entry = dwarf_tag(&child) == DW_TAG_enumerator
                                       ? add_entry(&walk, &child, NAME_ENUMERATOR)
                                       : NULL;
        if (entry)
            entry->enumeration = *enumeration;
    }
}

static void walk_children(struct walk walk, Dwarf_Die *parent);

/* What dwz moved to a partial unit counts as part of each unit that imports it. */
static void walk_import(struct walk walk, Dwarf_Die *import)
{
    Dwarf_Die unit;
    if (!die_follow(import, DW_AT_import, &unit) || dwarf_tag(&unit) != DW_TAG_partial_unit)
        return;
    struct indexed_unit *record = unit_record(walk.index, unit.cu);
    if (record->last_pass == walk.index->passes)
        return;
    record->last_pass = walk.index->passes;
    walk.progress = &(struct die_walk){ 0 };
    walk_children(walk, &unit);
}

static void visit_outside_functions(struct walk walk, Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_member: /* Before DWARF 5, a static member. */
        if (dwarf_hasattr(die, DW_AT_declaration))
            add_entry(&walk, die, NAME_VARIABLE);
        break;
    case DW_TAG_variable:
    case DW_TAG_constant:
        add_entry(&walk, die, NAME_VARIABLE);
        break;
    case DW_TAG_subprogram:
        add_entry(&walk, die, NAME_FUNCTION);
        break;
    case DW_TAG_typedef:
    case DW_TAG_base_type:
        add_entry(&walk, die, NAME_TYPEDEF);
        break;
    case DW_TAG_enumeration_type:
        add_entry(&walk, die, NAME_TAG);
        if (walk.has_scopes)
            add_enumerators(enter_scope(walk, die), die);
        if (!dwarf_hasattr(die, DW_AT_enum_class))
            add_enumerators(walk, die);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        add_entry(&walk, die, NAME_TAG);
        if (walk.has_scopes && dwarf_haschildren(die))
            walk_children(enter_scope(walk, die), die);
        break;
    case DW_TAG_imported_declaration:
        add_entry(&walk, die, NAME_IMPORT);
        break;
    case DW_TAG_namespace:
        add_entry(&walk, die, NAME_NAMESPACE);
        walk_children(enter_scope(walk, die), die);
        break;
    case DW_TAG_imported_unit:
        walk_import(walk, die);
        break;
    default:
        break;
    }
}

static void visit_inside_functions(struct walk walk, Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_inlined_subroutine:
        if (!walk.in_discarded_function)
            add_entry(&walk, die, NAME_INLINED);
        break;
    case DW_TAG_subprogram:
        if (walk.in_function)
            add_entry(&walk, die, NAME_FUNCTION);
        walk.in_function = true;
        walk.in_discarded_function = function_is_discarded(walk.module, die);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        if (!walk.has_scopes)
            return;
        break;
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
        break;
    default:
        return;
    }
    walk_children(walk, die);
}

static void walk_children(struct walk walk, Dwarf_Die *parent)
{
    if (++walk.nesting > NESTING_MAX_DEPTH)
        return;
    DIE_WALK_CHILDREN(child, parent, walk.progress)
    {
        if (walk.depth == NAMES_OUTSIDE_FUNCTIONS)
            visit_outside_functions(walk, &child);
        else
            visit_inside_functions(walk, &child);
    }
}

static void index_unit(struct module *module, Dwarf_Die *unit, enum name_depth depth)
{
    struct name_index *index = index_of(module);
    struct indexed_unit *record = unit_record(index, unit->cu);
    if (record->depths & 1U << depth)
        return;
    index->passes++;
    struct pass pass = { .added = &record->added[depth] };
    walk_children((struct walk){ module, index, &pass, depth, unit->cu,
                                 .has_scopes = !die_is_in_c(unit), .scope = "",
                                 .progress = &(struct die_walk){ 0 } },
                  unit);
    if (!slow_work_cancelled())
        record->depths |= 1U << depth;
}

static void index_type_units(struct module *module, Dwarf *dwarf)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf && !slow_work_cancelled() &&
                                !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);)
        if (type == DW_UT_type || type == DW_UT_split_type)
            index_unit(module, &die, NAMES_OUTSIDE_FUNCTIONS);
}

static struct name_index *index_module(struct module *module, enum name_depth depth)
{
    struct name_index *index = index_of(module);
    if (index->depths & 1U << depth)
        return index;
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        index_unit(module, &at.die, depth);
        if (depth == NAMES_OUTSIDE_FUNCTIONS &&
            at.die.cu != at.position) /* It is in a .dwo file. */
            index_type_units(module, dwarf_cu_getdwarf(at.die.cu));
    }
    if (depth == NAMES_OUTSIDE_FUNCTIONS)
        index_type_units(module, module_dwarf(module));
    if (!slow_work_cancelled())
        index->depths |= 1U << depth;
    return index;
}

static struct name_entry *entries_for(struct name_index *index, const char *name)
{
    struct bucket *bucket;
    unsigned length = name_plain_length(name);
    HASH_FIND(hh, index->buckets, name, length, bucket);
    return bucket ? bucket->first : NULL;
}

struct name_entry *names_in_module(struct module *module, const char *name, enum name_depth depth)
{
    index_module(module, NAMES_OUTSIDE_FUNCTIONS);
    return entries_for(index_module(module, depth), name);
}

struct name_entry *names_in_unit(struct module *module, Dwarf_Die *unit, const char *name)
{
    index_unit(module, unit, NAMES_OUTSIDE_FUNCTIONS);
    return entries_for(index_of(module), name);
}

void names_suggest(struct module *module, unsigned kinds, struct suggestions *suggestions)
{
    struct name_index *index = index_module(module, NAMES_OUTSIDE_FUNCTIONS);
    for (const struct bucket *bucket = index->buckets; bucket && !slow_work_cancelled();
         bucket = bucket->hh.next) {
        const struct name_entry *entry = bucket->first;
        while (entry && !(entry->kind & kinds))
            entry = entry->next;
        if (entry)
            suggestions_offer(suggestions, entry->name);
    }
}

/* C++ lets a class be declared as a struct. */
static int tag_family(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_class_type ? DW_TAG_structure_type : dwarf_tag(type);
}

static bool are_defined_alike(Dwarf_Die *a, Dwarf_Die *b)
{
    return die_number(a, DW_AT_decl_line, 0) == die_number(b, DW_AT_decl_line, 0) &&
           die_number(a, DW_AT_byte_size, 0) == die_number(b, DW_AT_byte_size, 0);
}

/* Returns 0, 1, or 2 for several: each C file may have a struct of its own by one name. */
static int count_definitions(struct module *module, const char *scope, Dwarf_Die *declaration,
                             Dwarf_Die *first)
{
    const char *name = dwarf_diename(declaration);
    int count = 0;
    for (struct name_entry *entry = names_in_module(module, name, NAMES_OUTSIDE_FUNCTIONS); entry;
         entry = entry->next) {
        if (entry->kind != NAME_TAG || entry->is_declaration || strcmp(entry->name, name) != 0 ||
            tag_family(&entry->die) != tag_family(declaration) ||
            strcmp(name_entry_scope(module, entry), scope) != 0)
            continue;
        if (count && !are_defined_alike(first, &entry->die))
            return 2;
        *first = count ? *first : entry->die;
        count = 1;
        if (die_is_in_cxx_or_rust(declaration))
            break;
    }
    return count;
}

bool names_find_definition(struct modules *modules, struct module **module, Dwarf_Die *declaration,
                           Dwarf_Die *definition)
{
    if (!dwarf_diename(declaration))
        return false;
    AUTO_FREE char *scope = names_scope_of(*module, declaration);
    int count = count_definitions(*module, scope, declaration, definition);
    if (count)
        return count == 1;
    bool is_unique = die_is_in_cxx_or_rust(declaration);
    for (size_t i = 0; count < (is_unique ? 1 : 2) && i < modules_count(modules); i++) {
        Dwarf_Die found;
        int more = count_definitions(modules_at(modules, i), scope, declaration, &found);
        if (more && !count) {
            *module = modules_at(modules, i);
            *definition = found;
        }
        count += more - (more && count && are_defined_alike(definition, &found));
    }
    return count == 1;
}
