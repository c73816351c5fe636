#include "dwarf/source/names.h"

#include "base/alloc.h"
#include "base/arena.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/die.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/names_index.h"
#include "dwarf/source/names_scan.h"
#include "dwarf/source/names_units.h"
#include "dwarf/source/raw.h"
#include "dwarf/source/scopes.h"

enum {
    WORTH_AN_INDEX = 4 /* To scan one part in so many of a file, on one processor. */
};

/* The entries of a name that has been asked for. */
struct bucket {
    struct name_entry *first, *last;
    const char *name;  /* Without template arguments. */
    unsigned depths;   /* A bit for each name_depth that is done for every unit. */
    UT_hash_handle hh; /* By name. */
};

/* A unit's names at one depth. They are kept once a second name has been asked of it. */
struct known_unit {
    bool was_scanned, is_kept;
    struct scanned_unit kept;
};

/* Only finished work goes in here, so it outlasts cancelled work. It belongs to the file. */
struct known_names {
    struct arena arena;
    struct bucket *buckets;
    struct memo records;
};

static void release_known(void *record)
{
    struct known_names *known = record;
    HASH_CLEAR(hh, known->buckets);
    memo_free(&known->records);
    arena_free(&known->arena);
}

static struct known_names *known_in(struct module *module)
{
    static const char kind;
    return memo_find_lasting(&module_file(module)->memo, &kind, sizeof(struct known_names),
                             release_known);
}

/* The scope of the declaration at a DIE's address, if an entry has told it; else NULL. */
static const char **declared_scope(struct known_names *known, const void *address)
{
    static const char kind;
    return (const char **)memo_find_lasting_for(&known->records, &kind, (uintptr_t)address,
                                                sizeof(const char *));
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
    struct known_names *known = known_in(module);
    if (!entry->scope)
        entry->scope = *declared_scope(known, die_declaration(&entry->die).addr);
    if (entry->scope)
        return entry->scope;
    AUTO_FREE char *scope = names_scope_of(module, &entry->die);
    if (slow_work_cancelled())
        return "";
    return entry->scope = arena_printf(&known->arena, "%s", scope);
}

/* One name being looked for in one unit. */
struct search {
    struct module *module;
    struct known_names *known;
    struct bucket *bucket;
    Dwarf_CU *unit;
    const struct scanned_unit *scanned;
};

static const struct scanned_scope *scope_at(const struct search *search, uint32_t index)
{
    return ARRAY_AT(struct scanned_scope, &search->scanned->scopes, index);
}

static void add_scope_text(const struct search *search, uint32_t index, struct buffer *text)
{
    const struct scanned_scope *scope = scope_at(search, index);
    if (index > 0)
        add_scope_text(search, scope->parent, text);
    if (scope->name && text->size)
        buffer_add_text(text, "::");
    if (scope->name)
        buffer_add_text(text, scope->name);
}

/* NULL for one in code that the linker discarded. */
static struct name_entry *make_entry(const struct search *search, const struct scanned_name *found)
{
    const struct scanned_scope *scope = scope_at(search, found->scope);
    struct name_entry entry = { found->name, found->kind, .unit = search->unit };
    Dwarf_Die holder;
    if (!die_at_address(search->unit, found->die, &entry.die) ||
        !die_at_address(search->unit, scope->die, &holder) ||
        (entry.kind == NAME_INLINED && found->scope > 0 &&
         function_is_discarded(search->module, &holder)))
        return NULL;
    entry.is_declaration = dwarf_hasattr(&entry.die, DW_AT_declaration);
    if (entry.kind == NAME_ENUMERATOR)
        entry.enumeration = holder;
    if (dwarf_hasattr(&entry.die, DW_AT_abstract_origin))
        entry.unit = names_source_unit(&entry.die).cu;
    if (!found->is_displaced) {
        AUTO_BUFFER struct buffer text = { 0 };
        add_scope_text(search, found->scope, &text);
        entry.scope = arena_copy(&search->known->arena, buffer_text(&text), text.size + 1);
        if (scope->is_regular)
            *declared_scope(search->known, found->die) = entry.scope;
    }
    return arena_copy(&search->known->arena, &entry, sizeof entry);
}

/* Adds all of them, or none if the work is cancelled. */
static bool add_entries(const struct search *search)
{
    struct bucket *bucket = search->bucket;
    uint64_t hash = names_hash(bucket->name);
    size_t length = strlen(bucket->name);
    struct name_entry head = { 0 }, *last = &head;
    ARRAY_EACH(const struct scanned_name, found, &search->scanned->names) {
        if (found->hash == hash && name_plain_length(found->name) == length &&
            !strncmp(found->name, bucket->name, length) && !slow_work_cancelled() &&
            (last->next = make_entry(search, found)))
            last = last->next;
    }
    if (slow_work_cancelled())
        return false;
    if (head.next) {
        *(bucket->last ? &bucket->last->next : &bucket->first) = head.next;
        bucket->last = last;
    }
    return true;
}

static void release_unit(void *record)
{
    scanned_unit_free(&((struct known_unit *)record)->kept);
}

static void search_unit(struct search *search, const struct names_unit *unit, bool is_inside)
{
    struct memo *records = &search->known->records;
    const uint8_t *key = unit->start + is_inside;
    bool *is_done = memo_find_lasting_for(records, search->bucket, (uintptr_t)key, sizeof *is_done);
    if (*is_done)
        return;
    struct known_unit *known = memo_find_lasting(records, key, sizeof *known, release_unit);
    CLEANUP(scanned_unit_free) struct scanned_unit scanned = SCANNED_UNIT_EMPTY;
    if (!known->is_kept) {
        names_scan(raw_memory_of(search->module), unit->file, unit->start,
                   is_inside ? NAMES_INSIDE_FUNCTIONS : NAMES_WITH_REPEATS, &scanned);
        scanned_unit_hash(&scanned);
    }
    if (known->was_scanned && !known->is_kept && !slow_work_cancelled()) {
        *known = (struct known_unit){ true, true, scanned };
        scanned = SCANNED_UNIT_EMPTY;
    }
    known->was_scanned = true;
    search->unit = unit->cu;
    search->scanned = known->is_kept ? &known->kept : &scanned;
    *is_done = add_entries(search);
    search->scanned = NULL;
}

static struct search begin_search(struct module *module, const char *name)
{
    struct known_names *known = known_in(module);
    struct bucket *bucket;
    unsigned length = name_plain_length(name);
    HASH_FIND(hh, known->buckets, name, length, bucket);
    if (!bucket) {
        bucket = arena_alloc(&known->arena, sizeof *bucket);
        bucket->name = arena_printf(&known->arena, "%.*s", (int)length, name);
        HASH_ADD_KEYPTR(hh, known->buckets, bucket->name, length, bucket);
    }
    return (struct search){ module, known, .bucket = bucket };
}

static void search_units(struct search *search, const UT_array *numbers, bool is_inside)
{
    AUTO_ARRAY UT_array units = ARRAY_OF(struct names_unit);
    ARRAY_EACH(const uint64_t, number, numbers)
        if (!slow_work_cancelled())
            names_units_numbered(search->module, *number, &units);
    ARRAY_EACH(const struct names_unit, unit, &units)
        if (!slow_work_cancelled())
            search_unit(search, unit, is_inside);
}

static void search_module(struct search *search, enum name_depth depth)
{
    if (search->bucket->depths & 1U << depth)
        return;
    AUTO_ARRAY UT_array numbers = ARRAY_OF(uint64_t);
    names_index_find(search->module, depth, search->bucket->name, &numbers);
    search_units(search, &numbers, depth == NAMES_INSIDE_FUNCTIONS);
    if (!slow_work_cancelled())
        search->bucket->depths |= 1U << depth;
}

struct name_entry *names_in_module(struct module *module, const char *name, enum name_depth depth)
{
    if (!module_dwarf(module))
        return NULL;
    struct search search = begin_search(module, name);
    if (depth == NAMES_INSIDE_FUNCTIONS)
        search_module(&search, NAMES_OUTSIDE_FUNCTIONS);
    search_module(&search, depth);
    return search.bucket->first;
}

/* Whether several units have the name, and make up much of the file. */
static bool is_widespread(struct module *module, const char *name)
{
    const Elf_Data *info = module_debug_section(module, ".debug_info");
    AUTO_ARRAY UT_array numbers = ARRAY_OF(uint64_t);
    names_index_find(module, NAMES_OUTSIDE_FUNCTIONS, name, &numbers);
    uint64_t size = 0;
    for (size_t i = 0; info && utarray_len(&numbers) > 1 && i < utarray_len(&numbers); i++) {
        AUTO_ARRAY UT_array units = ARRAY_OF(struct names_unit);
        names_units_numbered(module, *ARRAY_AT(uint64_t, &numbers, i), &units);
        size += names_units_size(&units);
        if (size > info->d_size / WORTH_AN_INDEX)
            return true;
    }
    return false;
}

struct name_entry *names_of_class(struct module *module, const char *name)
{
    if (!module_dwarf(module) || !name[name_plain_length(name)] || !is_widespread(module, name))
        return names_in_module(module, name, NAMES_OUTSIDE_FUNCTIONS);
    struct search search = begin_search(module, name);
    AUTO_ARRAY UT_array numbers = ARRAY_OF(uint64_t);
    names_index_find(module, NAMES_OF_CLASSES, name, &numbers);
    /* clang can leave the arguments out of a name. */
    names_index_find(module, NAMES_OF_CLASSES, search.bucket->name, &numbers);
    search_units(&search, &numbers, false);
    return search.bucket->first;
}

struct name_entry *names_in_unit(struct module *module, Dwarf_Die *unit, const char *name)
{
    struct search search = begin_search(module, name);
    struct names_unit only = names_unit_of(module, unit);
    search_unit(&search, &only, false);
    return search.bucket->first;
}

void names_suggest(struct module *module, unsigned kinds, struct suggestions *suggestions)
{
    if (module_dwarf(module))
        names_index_suggest(module, kinds, suggestions);
}
