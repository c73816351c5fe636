/* Where in a function to stop for its calls: as early as its arguments can be read. */
#include <dwarf.h>

#include "dwarf/source/units.h"
#include "dwarf/value/variable.h"
#include "dwarf/where/sites.h"

/* How many statements of the body may begin before a scheduled prologue has ended. */
enum {
    PROLOGUE_MAX_STATEMENTS = 1
};

static size_t first_row_from(const struct line_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line_table_row(table, middle).address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* clang flags the row. gcc does not, but starts the function's second row there. */
uint64_t where_prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    Dwarf_Die unit;
    struct line_table table;
    if (!unit_at(module, entry, &unit) || !line_table_open(module, &unit, &table))
        return entry;

    uint64_t second = entry;
    size_t statements = 0;
    for (size_t i = first_row_from(&table, entry); i < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        if (!die_holds_address(module, function, row.address))
            break;
        if (row.prologue_end)
            return row.address;
        if (row.is_stmt && !row.end_sequence && ++statements == 2)
            second = row.address;
    }
    return second;
}

/* In optimised code gcc begins the first statement at the entry. The prologue's instructions are
 * then mixed with the body's, and are known by their position: that of the opening brace. */
static uint64_t scheduled_prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    Dwarf_Die unit;
    struct line_table table;
    if (!unit_at(module, entry, &unit) || !line_table_open(module, &unit, &table))
        return entry;

    uint64_t end = entry, last_statement = entry;
    size_t first = first_row_from(&table, entry), statements = 0;
    while (first < table.count && line_table_row(&table, first).end_sequence)
        first++;
    for (size_t i = first; i + 1 < table.count && statements <= PROLOGUE_MAX_STATEMENTS; i++) {
        struct line_row opening = line_table_row(&table, first), row = line_table_row(&table, i);
        uint64_t next = line_table_row(&table, i + 1).address;
        if (!die_holds_address(module, function, next))
            break;
        if (row.is_stmt && row.address > last_statement) {
            last_statement = row.address;
            statements++;
        }
        if (!row.is_stmt && row.position.line == opening.position.line &&
            row.position.column == opening.position.column)
            end = next;
    }
    return end;
}

uint64_t where_arguments_stored(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    uint64_t body = where_prologue_end(module, function, entry);
    return body == entry ? scheduled_prologue_end(module, function, entry) : body;
}

/* Whether one location, given for the whole function, already holds at its entry. That is so of a
 * constant, a register that brings arguments, and the caller's part of the stack. */
static bool single_location_holds_at_entry(const struct variable *argument, Dwarf_Die *function)
{
    Dwarf_Die die = argument->die;
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(&die, DW_AT_location, &attribute), &operations, &count) ||
        !count)
        return true;

    uint8_t code = operations[0].atom;
    if (code >= DW_OP_reg0 && code <= DW_OP_reg31) {
        const struct reg_layout *layout =
            reg_layout_get(module_arch(argument->module), &(struct cpu){ 0 });
        const struct reg *reg = reg_by_dwarf(layout, (unsigned)(code - DW_OP_reg0));
        return !reg || !reg->callee_saved;
    }
    if (code != DW_OP_fbreg)
        return code < DW_OP_breg0 || code > DW_OP_breg31;
    return (int64_t)operations[0].number >= 0 &&
           !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations,
                              &count) &&
           count == 1 && operations[0].atom == DW_OP_call_frame_cfa;
}

static bool must_skip_prologue(const struct resolver *resolver, const Dwarf_Die *scope,
                               uint64_t entry, uint64_t body)
{
    Dwarf_Die function = *scope;
    AUTO_ARRAY UT_array variables = ARRAY_OF(const struct variable *);
    scope_variables(resolver->module, scope, 1, &variables);

    bool is_optimized = false, skips = false;
    ARRAY_EACH(const struct variable *, variable, &variables) {
        struct variable_traits traits = variable_traits_at(*variable, entry);
        is_optimized |= traits.is_location_list;
        if ((*variable)->role != ROLE_ARGUMENT)
            continue;
        if (traits.is_location_list)
            skips |= !traits.has_location && variable_traits_at(*variable, body).has_location;
        else
            skips |= traits.has_location && !single_location_holds_at_entry(*variable, &function);
    }
    return skips || (resolver->where->skip_prologue && !is_optimized);
}

struct where_site where_function_site(const struct resolver *resolver, uint64_t entry)
{
    struct module *module = resolver->module;
    struct where_site site = where_site_at(module, entry);
    size_t count;
    const struct function_scope *host = scopes_at(module, entry, &count);
    host += count - 1;
    site.is_inlined = false;
    site.position = host->position;
    site.scope_count = MIN(host->scope_count, 1);
    site.scopes = site.scope_count ? &host->scopes[host->scope_count - 1] : NULL;
    if (!site.scopes || !module_arch(module))
        return site;

    Dwarf_Die function = *site.scopes;
    uint64_t body = where_arguments_stored(module, &function, entry);
    if (must_skip_prologue(resolver, site.scopes, entry, body) &&
        !where_may_bypass(resolver->modules, &site, body)) {
        site.address = body;
        host = scopes_at(module, body, &count);
        site.position = host[count - 1].position;
    }
    return site;
}
