/* Line tables. File names are joined to their unit's directory, and live as long as the module. */
#pragma once

#include "dwarf/module/module.h"

struct source_position {
    const char *file; /* NULL if unknown. */
    unsigned line;    /* 0 if unknown. */
    unsigned column;
};

/* False unless both are known, and in one file. */
bool positions_share_file(const struct source_position *a, const struct source_position *b);

struct line_row {
    uint64_t address;
    uint64_t end; /* The next greater address in the table; `address` at the end of a sequence. */
    struct source_position position;
    unsigned discriminator;
    unsigned isa;
    bool is_stmt, basic_block, end_sequence, prologue_end, epilogue_begin;
};

/* A unit's rows, sorted by address. */
struct line_table {
    const struct line_row *rows; /* Unbiased. */
    size_t count;
    uint64_t bias;
};

/* False if the unit has no line table. */
bool line_table_open(struct module *module, Dwarf_Die *unit, struct line_table *table);

/* Whether the unit's table has a file with the last component of `path`. That is far quicker than
 * to open it. */
bool line_table_may_name(struct module *module, Dwarf_Die *unit, const char *path);

/* `index` is below table->count. */
static inline struct line_row line_table_row(const struct line_table *table, size_t index)
{
    struct line_row row = table->rows[index];
    row.address += table->bias;
    row.end += table->bias;
    return row;
}

/* The row that describes the instruction at `address`. Of several rows for one address, that is
 * the last statement. */
bool line_at(struct module *module, uint64_t address, struct line_row *row);

/* The rows that begin at `address`, in the order of their program. */
struct line_table line_rows_from(struct module *module, uint64_t address);

/* Whether `row` describes the instruction at `address`, if only as one of several. */
static inline bool line_row_holds(const struct line_row *row, uint64_t address)
{
    return address >= row->address && address < row->end;
}

/* Where an inlined subroutine is called, and where anything is declared. */
struct source_position die_call_position(struct module *module, Dwarf_Die *inlined);
struct source_position die_declared_position(struct module *module, Dwarf_Die *die);

/* Whether `die` is declared on a later line than `now`, a position in `function`. Never for one
 * above that function, which is of an inlined call that has left no code. */
bool die_is_declared_after(struct module *module, Dwarf_Die *die, Dwarf_Die function,
                           const struct source_position *now);
