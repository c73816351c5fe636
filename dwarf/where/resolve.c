#include <inttypes.h>

#include "base/slow.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/die.h"
#include "dwarf/source/names.h"
#include "dwarf/source/units.h"
#include "dwarf/value/language.h"
#include "dwarf/where/resolver.h"

struct where_place where_place_at(struct module *module, uint64_t address)
{
    size_t count;
    const struct function_scope *innermost = scopes_at(module, address, &count);
    const struct symbol *symbol = symbol_at(module, address);
    struct where_place place = {
        .module = module,
        .address = address,
        .position = innermost->position,
        .scopes = innermost->scopes,
        .scope_count = innermost->scope_count,
        .is_inlined = count > 1,
        .is_thumb = symbol && symbol->is_thumb,
        .may_be_thumb = !symbol || (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC),
    };
    Dwarf_Die function;
    if (!scopes_subprogram_at(module, address, &function) ||
        !die_entry_address(module, &function, &place.entry))
        place.entry = symbol ? symbol->address : 0;
    return place;
}

unsigned where_statement_of_row(const struct line_table *table, size_t index)
{
    const struct line_row *row = &table->rows[index];
    unsigned statement = 1;
    for (; row > table->rows && row[-1].address == row->address && !row[-1].end_sequence; row--)
        statement++;
    return statement;
}

/* A mark has no code of its own, so the row of an instruction follows at the same address. */
bool where_marks_statements(Dwarf_Die *unit, const struct line_table *table)
{
    if (!die_is_optimized_by_gcc(unit) || !language_is_like_c(language_of(unit)))
        return false;
    for (const struct line_row *row = table->rows; row + 1 < table->rows + table->count; row++) {
        if (row->is_stmt && !row->end_sequence && !row[1].is_stmt && !row[1].end_sequence &&
            row[1].address == row->address)
            return true;
    }
    return false;
}

uint64_t where_distance(struct module *module, Dwarf_Die *die, uint64_t address)
{
    uint64_t entry, least = UINT64_MAX;
    if (die_entry_address(module, die, &entry))
        least = 1 + (entry < address ? address - entry : entry - address);
    for (struct range_cursor at = { .module = module, .die = die }; range_next(&at);) {
        uint64_t beyond = address < at.end ? 0 : address - at.end + 1;
        least = MIN(least, address < at.start ? at.start - address : beyond);
    }
    return least;
}

static struct error *resolve_offset(const struct resolver *resolver)
{
    const struct where *where = resolver->where;
    AUTO_ARRAY UT_array entries = ARRAY_OF(uint64_t);
    TRY(where_find_entries(resolver, &entries));
    ARRAY_EACH(uint64_t, entry, &entries) {
        /* An offset belongs to one piece of machine code, so clones count only in its absence. */
        if (utarray_len(&entries) > 1 && symbol_is_clone(symbol_at(resolver->module, *entry)))
            continue;
        struct where_place place = where_place_at(resolver->module, *entry + where->number);
        if (where->number && place.entry != *entry)
            return error_new(ERROR_INVALID, "%s is past the end of %s", where->text,
                             where->function);
        utarray_push_back(resolver->places, &place);
    }
    return NULL;
}

static void resolve_address(const struct resolver *resolver)
{
    const struct arch *arch = module_arch(resolver->module);
    uint64_t address = resolver->where->number & ~(uint64_t)(arch && arch->has_thumb_bit);
    if (modules_find(resolver->modules, address) != resolver->module)
        return;
    struct where_place place = where_place_at(resolver->module, address);
    utarray_push_back(resolver->places, &place);
}

struct error *where_resolve_in(const struct where *where, struct modules *modules,
                               struct module *module, UT_array *places)
{
    const struct resolver resolver = { where, modules, module, places };
    if (where->kind == WHERE_MEMORY) {
        if (module == modules_at(modules, 0))
            utarray_push_back(places, &(struct where_place){ .module = module });
        return NULL;
    }
    if (where->is_runtime) {
        where_resolve_runtime(&resolver);
        return slow_work_check();
    }
    AUTO_ERROR struct error *error = NULL;
    if (where->kind == WHERE_OFFSET)
        error = resolve_offset(&resolver);
    else if (where->kind == WHERE_ADDRESS)
        resolve_address(&resolver);
    else if (where->kind == WHERE_LINE)
        where_resolve_line(&resolver);
    else if (where->kind == WHERE_MARKER)
        where_resolve_markers(&resolver);
    else
        error =
            (where_has_pattern(where) ? where_resolve_pattern : where_resolve_function)(&resolver);
    ARRAY_EACH(struct where_place, place, places) {
        if (place->module == module)
            where_choose_twin(where, place);
    }
    TRY(slow_work_check());
    return TAKE(error);
}

struct error *where_resolve(const struct where *where, struct modules *modules, UT_array *places)
{
    for (size_t i = 0; i < modules_count(modules); i++)
        TRY(where_resolve_in(where, modules, modules_at(modules, i), places));
    return utarray_len(places) ? NULL : where_not_found(where, modules);
}

static struct error *line_not_found(const struct where *where, struct modules *modules)
{
    struct where first_line = { .kind = WHERE_LINE, .file = where->file, .number = 1 };
    struct suggestions near = { .typed = basename(where->file) };
    AUTO_ARRAY UT_array places = ARRAY_OF(struct where_place);
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct module *module = modules_at(modules, i);
        where_resolve_line(&(struct resolver){ &first_line, modules, module, &places });
        for (struct unit_cursor at = { .module = module }; i == 0 && unit_next(&at);)
            if (dwarf_diename(&at.die))
                suggestions_offer(&near, basename(dwarf_diename(&at.die)));
    }
    if (utarray_len(&places))
        return error_new(ERROR_NOT_FOUND, "%s has no code at or after line %" PRIu64, where->file,
                         where->number);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_NOT_FOUND, "the debug information has no source file '%s'%s",
                     where->file, hint);
}

static struct error *function_not_found(const struct where *where, struct modules *modules)
{
    struct suggestions near = { .typed = name_last_part(where->function) };
    AUTO_ARENA struct arena names = { 0 };
    for (size_t i = 0; i < modules_count(modules) && !where->file && !near.count; i++)
        where_suggest_overloads(where, modules_at(modules, i), &names, &near);
    for (size_t i = 0; i < modules_count(modules) && !near.count; i++) {
        size_t count;
        const struct symbol *symbols = symbols_in_file(modules_at(modules, i), &count);
        names_suggest(modules_at(modules, i), NAME_FUNCTION, &near);
        for (size_t j = 0; j < count && !slow_work_cancelled(); j++)
            if (symbols[j].type == STT_FUNC)
                suggestions_offer(&near, symbols[j].name);
    }
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return error_new(ERROR_NOT_FOUND, "no function '%s' has code%s%s%s", where->function,
                     where->file ? " in " : "", where->file ? where->file : "", hint);
}

struct error *where_not_found(const struct where *where, struct modules *modules)
{
    if (where->kind == WHERE_ADDRESS)
        return error_new(ERROR_NOT_FOUND, "no file's code is at 0x%" PRIx64, where->number);
    if (where->kind == WHERE_MARKER)
        return where_marker_not_found(where, modules);
    if (where->kind == WHERE_MEMORY)
        return error_new(ERROR_NOT_FOUND, "the process has no executable");
    return where->kind == WHERE_LINE ? line_not_found(where, modules)
                                     : function_not_found(where, modules);
}
