/* FILE:LINE: where the line, or the next one with code, begins in each function that has it. */
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/names.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/units.h"
#include "dwarf/where/resolver.h"

/* The start of a run of statement rows for one line. */
struct line_start {
    struct line_row row;
    unsigned statement;
    bool is_marked; /* See where_marks_statements. */
    bool is_rust;
};

struct line_search {
    const struct resolver *resolver;
    bool takes_any_row;
    unsigned line;   /* The nearest so far. */
    UT_array starts; /* struct line_start, of that line */
};

static bool is_own_code(struct module *module, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die function;
    if (outline_function_at(module, unit, address, &function))
        return !function_is_discarded(module, &function);
    return die_holds_address(module, unit, address);
}

/* Remembers the last answer, as rows of one file follow each other. */
struct file_filter {
    const struct where *where;
    const char *last_path;
    bool matches;
};

static bool is_same_file(const char *first, const char *second)
{
    struct stat one, other;
    return strcmp(lbasename(first), lbasename(second)) == 0 && stat(first, &one) == 0 &&
           stat(second, &other) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool is_wanted_file(struct file_filter *filter, const char *path)
{
    const struct where *where = filter->where;
    if (path != filter->last_path)
        filter->matches = names_path_matches(path, where->file) ||
                          (path && where->follows_links && is_same_file(path, where->file));
    filter->last_path = path;
    return filter->matches;
}

void where_list_lines(const struct where *where, struct module *module, uint64_t last,
                      UT_array *lines)
{
    struct file_filter filter = { .where = where };
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        struct line_table table;
        size_t count = line_table_may_name(module, &at.die, where->file) &&
                               line_table_open(module, &at.die, &table)
                           ? table.count
                           : 0;
        for (size_t i = 0; i < count; i++) {
            struct line_row row = line_table_row(&table, i);
            if (row.is_stmt && !row.end_sequence && row.position.line >= where->number &&
                row.position.line <= last && is_wanted_file(&filter, row.position.file) &&
                is_own_code(module, &at.die, row.address))
                utarray_push_back(lines, &row.position.line);
        }
    }
}

static void search_unit(struct line_search *search, Dwarf_Die *unit)
{
    struct module *module = search->resolver->module;
    const struct where *where = search->resolver->where;
    struct line_table table;
    if (!line_table_may_name(module, unit, where->file) || !line_table_open(module, unit, &table))
        return;

    struct file_filter filter = { .where = where };
    struct source_position previous = { 0 };
    bool has_marks = where_marks_statements(unit, &table);
    for (size_t i = 0; i < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        if (row.end_sequence)
            previous.line = 0;
        if (!(row.is_stmt || search->takes_any_row) || row.end_sequence)
            continue;
        struct source_position at = row.position;
        bool continues = at.line == previous.line && at.file == previous.file;
        previous = at;
        if (at.line < where->number || at.line > search->line ||
            !is_wanted_file(&filter, at.file) || !is_own_code(module, unit, row.address))
            continue;
        if (at.line < search->line)
            utarray_clear(&search->starts);
        search->line = at.line;
        /* A run may cross into another function, so only repeats are weeded out by it. */
        struct line_start start = { row, where_statement_of_row(&table, i),
                                    row.is_stmt && !continues && has_marks,
                                    die_language(unit) == DW_LANG_Rust };
        utarray_push_back(&search->starts, &start);
    }
}

/* The first place of the line in a function. */
struct visit {
    const void *function;
    unsigned column;
    uint64_t last_address;
    UT_hash_handle hh;
};

/* A line runs once from its first address, unless that very statement has copies. */
static bool is_new_start(struct arena *arena, struct visit **visits,
                         const struct where_place *place, const struct line_start *start)
{
    const void *function = place->scope_count ? place->scopes[place->scope_count - 1].addr : NULL;
    struct visit *visit;
    HASH_FIND_PTR(*visits, (const void *)&function, visit);
    if (!visit) {
        visit = arena_alloc(arena, sizeof *visit);
        visit->function = function;
        visit->column = place->position.column;
        HASH_ADD_PTR(*visits, function, visit);
    } else if (!start->is_marked || visit->column != place->position.column ||
               visit->last_address == place->address) {
        return false;
    }
    visit->last_address = place->address;
    return true;
}

static void search_module(struct line_search *search)
{
    for (struct unit_cursor at = { .module = search->resolver->module }; unit_next(&at);)
        search_unit(search, &at.die);
}

static struct where_place place_of(struct module *module, const struct line_start *start)
{
    struct where_place place = where_place_at(module, start->row.address);
    place.position = start->row.position;
    place.statement = start->statement;
    where_choose_function(&place);
    return place;
}

/* Tells source functions apart, by their line if they have one. 0 if the search has no start. */
static uint64_t first_function(const struct line_search *search)
{
    const struct line_start *start = utarray_front(&search->starts);
    if (!start)
        return 0;
    struct where_place place = place_of(search->resolver->module, start);
    if (!place.scope_count)
        return 0;
    Dwarf_Die function = place.scopes[place.scope_count - 1];
    return die_number(&function, DW_AT_decl_line, (uintptr_t)die_origin(&function).addr);
}

/* In optimised templates gcc marks no statements, so the next one is another function's. */
static void stay_in_function(struct line_search *search)
{
    struct line_search nearer = { search->resolver, true, search->line - 1,
                                  ARRAY_OF(struct line_start) };
    search_module(&nearer);
    uint64_t function = first_function(&nearer);
    if (function && function != first_function(search)) {
        array_free(&search->starts);
        *search = nearer;
    } else {
        array_free(&nearer.starts);
    }
}

/* rustc lays out what a panic runs before the usual code of the same line, a closing brace's above
 * all. Moved to the end, it is a function's place only if that has no other. */
static void put_cleanups_last(struct line_search *search)
{
    AUTO_ARRAY UT_array cleanups = ARRAY_OF(struct line_start);
    UT_array usual = ARRAY_OF(struct line_start);
    ARRAY_EACH(struct line_start, start, &search->starts) {
        bool is_cleanup =
            start->is_rust && where_only_unwinds(search->resolver->module, start->row.address);
        UT_array *group = is_cleanup ? &cleanups : &usual;
        utarray_push_back(group, start);
    }
    utarray_concat(&usual, &cleanups);
    array_free(&search->starts);
    search->starts = usual;
}

void where_resolve_line(const struct resolver *resolver)
{
    struct line_search search = { resolver, false, UINT_MAX, ARRAY_OF(struct line_start) };
    if (utarray_len(resolver->places))
        search.line = ARRAY_AT(struct where_place, resolver->places, 0)->position.line;
    unsigned elsewhere = search.line;
    search_module(&search);
    if (search.line > resolver->where->number)
        stay_in_function(&search);
    if (search.line < elsewhere)
        utarray_clear(resolver->places);
    put_cleanups_last(&search);

    AUTO_ARENA struct arena arena = { 0 };
    struct visit *visits = NULL;
    ARRAY_EACH(struct line_start, start, &search.starts) {
        struct where_place place = place_of(resolver->module, start);
        if (!is_new_start(&arena, &visits, &place, start))
            continue;
        if (place.address == place.entry && !place.is_inlined)
            place.address = where_function_place(resolver, place.entry).address;
        if (place.address != start->row.address)
            place.statement = 0;
        utarray_push_back(resolver->places, &place);
    }
    HASH_CLEAR(hh, visits);
    array_free(&search.starts);
}
