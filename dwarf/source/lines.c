#include "dwarf/source/lines.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/module/memo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/source/die.h"
#include "dwarf/source/discarded.h"
#include "dwarf/source/linefiles.h"
#include "dwarf/source/raw.h"
#include "dwarf/source/split.h"
#include "dwarf/source/units.h"
#include "dwarf/span.h"

struct unit_files {
    struct arena *arena;
    Dwarf_Die unit;
    struct line_program program;
    UT_array table; /* struct line_file; empty if the unit has no line table. */
    UT_array names; /* const char *; each is made on first use. */
};

struct sequence {
    struct span span;
    size_t first_row, row_count;
};

/* `unit` is no split one, unless it holds a type. */
static void read_files(struct module *module, Dwarf_Die *unit, struct line_program *program,
                       UT_array *table)
{
    Dwarf_Attribute attribute;
    uint64_t offset;
    struct raw_unit strings = { .file = raw_file_holding(module, unit->cu),
                                .str_offsets_base = die_number(unit, DW_AT_str_offsets_base, 0) };
    Elf_Data section = { (void *)strings.file->line.at,
                         .d_size = reader_left(&strings.file->line) };
    if (attribute_number(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) &&
        line_program_open(&section, offset, program))
        line_files_read(program, strings, die_string(unit, DW_AT_comp_dir), table);
}

static struct unit_files *files_of(struct module *module, Dwarf_CU *cu)
{
    static const struct memo_kind kind = { sizeof(struct unit_files) };
    bool is_new;
    struct unit_files *files = shared_record(module, &kind, (uintptr_t)cu, &is_new);
    if (!is_new)
        return files;
    files->arena = shared_arena(module);
    shared_init_array(module, &files->table, sizeof(struct line_file));
    shared_init_array(module, &files->names, sizeof(const char *));
    if (split_skeleton_of(cu, &files->unit))
        read_files(module, &files->unit, &files->program, &files->table);
    utarray_resize(&files->names, utarray_len(&files->table));
    return files;
}

bool line_table_may_name(struct module *module, Dwarf_Die *unit, const char *path)
{
    AUTO_ARRAY UT_array table = ARRAY_OF(struct line_file);
    Dwarf_Die skeleton;
    if (split_skeleton_of(unit->cu, &skeleton))
        read_files(module, &skeleton, &(struct line_program){ 0 }, &table);
    const char *wanted = lbasename(path);
    ARRAY_EACH(const struct line_file, file, &table) {
        if (file->name && !strcmp(lbasename(file->name), wanted))
            return true;
    }
    return false;
}

static const char *make_file_name(struct unit_files *files, uint64_t index)
{
    const struct line_file *file = ARRAY_AT(struct line_file, &files->table, index);
    if (!file->name || file->name[0] == '/')
        return file->name;
    const char *name = file->directory
                           ? arena_printf(files->arena, "%s/%s", file->directory, file->name)
                           : file->name;
    const char *directory = die_string(&files->unit, DW_AT_comp_dir);
    if (name[0] == '/' || !directory || directory[0] != '/')
        return name;
    while (strncmp(name, "./", 2) == 0)
        name += 2;
    return arena_printf(files->arena, "%s/%s", directory, name);
}

static const char *file_name(struct unit_files *files, uint64_t index)
{
    if (index >= utarray_len(&files->names))
        return NULL;
    const char **name = ARRAY_AT(const char *, &files->names, index);
    if (!*name)
        *name = make_file_name(files, index);
    return *name;
}

static void add_sequence(struct unit_files *files, const UT_array *decoded, UT_array *rows)
{
    size_t first = utarray_len(rows);
    ARRAY_EACH(const struct program_row, from, decoded) {
        struct line_row row = from->row;
        row.end = row.address;
        row.position.file = file_name(files, from->file);
        utarray_push_back(rows, &row);
    }
    for (size_t i = utarray_len(rows) - 1; i > first; i--) {
        struct line_row *next = ARRAY_AT(struct line_row, rows, i);
        next[-1].end = next->address > next[-1].address ? next->address : next->end;
    }
}

static void read_rows(struct module *module, struct unit_files *files, UT_array *rows)
{
    if (!utarray_len(&files->table))
        return;
    struct line_program program = files->program;
    AUTO_ARRAY UT_array decoded = ARRAY_OF(struct program_row);
    AUTO_ARRAY UT_array unsorted = ARRAY_OF(struct line_row);
    AUTO_ARRAY UT_array sequences = ARRAY_OF(struct sequence);
    while (line_program_next_sequence(&program, &decoded)) {
        uint64_t start = ARRAY_AT(struct program_row, &decoded, 0)->row.address;
        uint64_t end =
            ARRAY_AT(struct program_row, &decoded, utarray_len(&decoded) - 1)->row.address;
        if (!range_is_live(module, &files->unit, (struct span){ start, end }))
            continue;
        struct sequence sequence = { { start, start },
                                     utarray_len(&unsorted),
                                     utarray_len(&decoded) };
        utarray_push_back(&sequences, &sequence);
        add_sequence(files, &decoded, &unsorted);
    }
    spans_sort(&sequences);
    ARRAY_EACH(struct sequence, sequence, &sequences) {
        for (size_t i = 0; i < sequence->row_count; i++)
            utarray_push_back(rows, ARRAY_AT(struct line_row, &unsorted, sequence->first_row + i));
    }
}

/* Unbiased. */
static const UT_array *rows_of(struct module *module, Dwarf_Die *unit)
{
    static const struct memo_kind kind = { sizeof(UT_array) };
    bool is_new;
    UT_array *rows = shared_record(module, &kind, (uintptr_t)unit->cu, &is_new);
    if (is_new) {
        shared_init_array(module, rows, sizeof(struct line_row));
        read_rows(module, files_of(module, unit->cu), rows);
    }
    return rows;
}

bool line_table_open(struct module *module, Dwarf_Die *unit, struct line_table *table)
{
    const UT_array *rows = rows_of(module, unit);
    *table = (struct line_table){ utarray_front(rows), utarray_len(rows), module->bias };
    return table->count > 0;
}

bool line_at(struct module *module, uint64_t address, struct line_row *row)
{
    Dwarf_Die unit;
    if (!unit_at(module, address, &unit))
        return false;
    const UT_array *rows = rows_of(module, &unit);
    struct line_table table = { utarray_front(rows), utarray_len(rows), module->bias };
    bool found = false;
    for (size_t i = spans_rank(rows, address - module->bias); table.rows && i-- > 0;) {
        struct line_row candidate = line_table_row(&table, i);
        if (!line_row_holds(&candidate, address))
            break;
        if (!found || candidate.is_stmt)
            *row = candidate;
        found = true;
        if (candidate.is_stmt)
            break;
    }
    return found;
}

struct line_table line_rows_from(struct module *module, uint64_t address)
{
    struct line_table found = { 0 };
    Dwarf_Die unit;
    if (!unit_at(module, address, &unit))
        return found;
    const UT_array *rows = rows_of(module, &unit);
    address -= module->bias;
    for (size_t i = spans_rank(rows, address); i-- > 0;) {
        const struct line_row *row = ARRAY_AT(struct line_row, rows, i);
        if (row->address != address || !line_row_holds(row, address))
            break;
        found = (struct line_table){ row, found.count + 1, module->bias };
    }
    return found;
}

static struct source_position position_of(struct module *module, Dwarf_Die *die, unsigned file,
                                          unsigned line, unsigned column)
{
    struct source_position position = {
        .line = (unsigned)die_number(die, line, 0),
        .column = (unsigned)die_number(die, column, 0),
    };
    /* The number counts in the unit that has the attribute, which need not be the DIE's. */
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    if (dwarf_formudata(dwarf_attr_integrate(die, file, &attribute), &index) == 0)
        position.file = file_name(files_of(module, attribute.cu), index);
    return position;
}

struct source_position die_call_position(struct module *module, Dwarf_Die *inlined)
{
    return position_of(module, inlined, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column);
}

struct source_position die_declared_position(struct module *module, Dwarf_Die *die)
{
    return position_of(module, die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
}

bool positions_share_file(const struct source_position *a, const struct source_position *b)
{
    return a->line && b->line && a->file && b->file && !strcmp(a->file, b->file);
}

bool die_is_declared_after(struct module *module, Dwarf_Die *die, Dwarf_Die function,
                           const struct source_position *now)
{
    if (now->line >= die_number(die, DW_AT_decl_line, 0) ||
        now->line < die_number(&function, DW_AT_decl_line, 0))
        return false;
    struct source_position declared = die_declared_position(module, die);
    return positions_share_file(now, &declared);
}
