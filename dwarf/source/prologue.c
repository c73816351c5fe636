#include "dwarf/source/prologue.h"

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

/* In optimised code gcc begins the first statement at the entry. The prologue's instructions are
 * then mixed with the body's, and are known by their position: that of the opening brace. */
static uint64_t scheduled_prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    struct line_table table = rows_from(module, entry);
    uint64_t end = entry, last_statement = entry;
    size_t first = 0, statements = 0;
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

uint64_t prologue_arguments_stored(struct module *module, Dwarf_Die *function, uint64_t entry)
{
    uint64_t body = prologue_end(module, function, entry);
    return body == entry ? scheduled_prologue_end(module, function, entry) : body;
}
