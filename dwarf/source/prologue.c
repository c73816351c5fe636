#include "dwarf/source/prologue.h"

#include "dwarf/module/effect.h"
#include "dwarf/source/die.h"
#include "dwarf/source/lines.h"
#include "dwarf/source/units.h"

/* How many statements of the body may begin before a scheduled prologue has ended. */
enum {
    PROLOGUE_MAX_STATEMENTS = 1
};

/* The rows of the function's unit from its entry on; none if there is no line table. */
static struct line_table rows_from(struct module *module, uint64_t entry)
{
    Dwarf_Die unit;
    struct line_table table = { 0 };
    if (!unit_at(module, entry, &unit) || !line_table_open(module, &unit, &table))
        return table;
    size_t low = 0, high = table.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line_table_row(&table, middle).address < entry)
            low = middle + 1;
        else
            high = middle;
    }
    while (low < table.count && line_table_row(&table, low).end_sequence)
        low++;
    return (struct line_table){ table.rows + low, table.count - low, table.bias };
}

/* clang flags the row. gcc does not, but starts the function's second row there. */
uint64_t prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    struct line_table table = rows_from(module, entry);
    uint64_t second = entry;
    size_t statements = 0;
    for (size_t i = 0; i < table.count; i++) {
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

static bool is_same_place(struct source_position a, struct source_position b)
{
    return a.line == b.line && a.column == b.column;
}

static bool is_at_opening_brace(const struct line_table *table, size_t index)
{
    return is_same_place(line_table_row(table, index).position, line_table_row(table, 0).position);
}

/* Not so without columns, or where all of the function comes from one macro. */
static bool brace_has_own_position(struct module *module, Dwarf_Die *function,
                                   const struct line_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        if (!die_holds_address(module, function, line_table_row(table, i).address))
            break;
        if (!is_at_opening_brace(table, i))
            return line_table_row(table, 0).position.column != 0;
    }
    return false;
}

static bool has_call(struct module *module, uint64_t start, uint64_t end)
{
    struct frame_effect effect = { .size = 1 };
    for (uint64_t at = start; at < end && effect.size && effect.kind != EFFECT_CALL;
         at += effect.size)
        effect = module_effect_at(module, at);
    return effect.kind == EFFECT_CALL;
}

/* In optimised code gcc begins the first statement at or near the entry. The prologue's
 * instructions are then mixed with the body's, and are known by their position: that of the opening
 * brace. */
static uint64_t scheduled_prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    struct line_table table = rows_from(module, entry);
    bool is_brace_plain = brace_has_own_position(module, function, &table);
    struct line_row statement = { .address = entry };
    uint64_t end = entry;
    size_t statements = 0;
    for (size_t i = 0; i + 1 < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        uint64_t next = line_table_row(&table, i + 1).address;
        bool is_prologue = is_at_opening_brace(&table, i) && (is_brace_plain || !row.is_stmt);
        if (!is_prologue && row.is_stmt && row.address > statement.address &&
            !(is_brace_plain && is_same_place(row.position, statement.position))) {
            statement = row;
            statements++;
        }
        if (statements > PROLOGUE_MAX_STATEMENTS || !die_holds_address(module, function, next) ||
            (is_brace_plain && !is_prologue && has_call(module, row.address, next)))
            break;
        end = is_prologue ? next : end;
    }
    return end;
}

static bool is_at_parameter(struct module *module, Dwarf_Die *function, struct line_row row)
{
    DIE_EACH_CHILD(child, function) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            is_same_place(die_declared_position(module, &child), row.position))
            return true;
    }
    return false;
}

/* Unoptimised, gcc copies each argument into a sanitizer's frame in a row of its own. */
static uint64_t sanitized_prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    struct line_table table = rows_from(module, entry);
    if (!die_producer_has(function, "-fsanitize=") ||
        !brace_has_own_position(module, function, &table))
        return entry;
    for (size_t i = 1; i < table.count; i++) {
        struct line_row row = line_table_row(&table, i);
        if (!is_at_opening_brace(&table, i) && !is_at_parameter(module, function, row))
            return row.address;
    }
    return entry;
}

uint64_t prologue_arguments_stored(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    uint64_t body = prologue_end(module, function, entry);
    bool is_scheduled = body == entry || die_is_optimized_by_gcc(function);
    return MAX(body, (is_scheduled ? scheduled_prologue_end
                                   : sanitized_prologue_end)(module, function, entry));
}

bool prologue_may_store_above_frame(struct module *module, Dwarf_Die *function)
{
    const struct arch *arch = module_arch(module);
    return arch && arch->abi->unrecorded_count && die_producer_has(function, "GNU ") &&
           !die_is_optimized(function);
}
