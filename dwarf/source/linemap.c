#include "dwarf/source/linemap.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/file/relocations.h"
#include "dwarf/module/debuginfo.h"
#include "dwarf/module/module_private.h"
#include "dwarf/module/symbols.h"
#include "dwarf/source/lineprogram.h"
#include "dwarf/source/outline.h"
#include "dwarf/source/scopes.h"
#include "dwarf/source/units.h"
#include "dwarf/span.h"

static struct error *visit_and_free(struct row_visitor *visitor, struct mapped_row *mapped)
{
    struct error *error = visitor->visit(visitor, mapped);
    ARRAY_EACH(struct inlined_call, call, &mapped->inlined)
        free(call->function);
    array_free(&mapped->inlined);
    free(mapped->function);
    return error;
}

static struct error *visit_unit_row(struct module *module, const struct line_row *row,
                                    uint64_t address, struct row_visitor *visitor)
{
    struct mapped_row mapped = { *row, .inlined = ARRAY_OF(struct inlined_call) };
    AUTO_ARRAY UT_array scopes = ARRAY_OF(Dwarf_Die);
    if (!row->end_sequence)
        scopes_list(module, address, &scopes);
    for (size_t i = utarray_len(&scopes); i-- > 0;) {
        Dwarf_Die *die = ARRAY_AT(Dwarf_Die, &scopes, i);
        if (i == 0) {
            mapped.function = die_qualified_name(module, die);
        } else if (dwarf_tag(die) == DW_TAG_inlined_subroutine) {
            struct inlined_call call = { die_qualified_name(module, die),
                                         die_call_position(module, die) };
            utarray_push_back(&mapped.inlined, &call);
        }
    }
    return visit_and_free(visitor, &mapped);
}

static struct error *visit_units(struct module *module, const uint64_t *address,
                                 struct row_visitor *visitor)
{
    if (address) {
        struct line_row row;
        return line_at(module, *address, &row) ? visit_unit_row(module, &row, *address, visitor)
                                               : NULL;
    }
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        struct line_table table;
        line_table_open(module, &at.die, &table);
        for (size_t i = 0; i < table.count; i++) {
            struct line_row row = line_table_row(&table, i);
            TRY(visit_unit_row(module, &row, row.address, visitor));
        }
    }
    return NULL;
}

struct placed_relocation {
    struct span span;
    struct relocation relocation;
};

struct bare_table {
    struct module *module;
    Dwarf_Files *files;
    /* What tells the kernels of a cubin apart: the symbol to which a sequence's address is
     * relocated. */
    UT_array relocations; /* struct placed_relocation */
    UT_array sequence;    /* struct program_row */
};

static void read_relocations(struct bare_table *table)
{
    Elf *elf = module_debug_elf(table->module);
    struct relocations section;
    if (!elf_relocations(elf, ".debug_line", &section))
        return;
    for (size_t i = 0; i < section.count; i++) {
        struct placed_relocation placed = { .relocation = elf_relocation(&section, i) };
        placed.span = (struct span){ placed.relocation.field, placed.relocation.field + 1 };
        utarray_push_back(&table->relocations, &placed);
    }
    spans_sort(&table->relocations);
}

static struct relocation relocation_of(const struct bare_table *table,
                                       const struct program_row *row)
{
    const struct placed_relocation *placed = spans_find(&table->relocations, row->address_field);
    return placed ? placed->relocation : (struct relocation){ 0 };
}

static struct source_position position_of(const struct bare_table *table,
                                          const struct program_row *row)
{
    struct source_position position = row->row.position;
    position.file = dwarf_filesrc(table->files, row->file, NULL, NULL);
    return position;
}

static uint64_t address_of(const struct bare_table *table, const struct program_row *row)
{
    return row->row.address + relocation_of(table, row).value;
}

static char *demangled(const char *name)
{
    return name && name[0] ? symbol_demangle(name, false) : NULL;
}

static struct error *visit_bare_row(const struct bare_table *table, const struct program_row *row,
                                    struct row_visitor *visitor)
{
    struct mapped_row mapped = {
        .row = row->row,
        .function = demangled(relocation_of(table, row).symbol),
        .inlined = ARRAY_OF(struct inlined_call),
    };
    mapped.row.address = address_of(table, row);
    mapped.row.position = position_of(table, row);
    while (row->context && row->context <= utarray_len(&table->sequence) &&
           !mapped.row.end_sequence && utarray_len(&mapped.inlined) < DIE_MAX_DEPTH) {
        const char *name = dwarf_getstring(module_dwarf(table->module), row->function_name, NULL);
        row = ARRAY_AT(struct program_row, &table->sequence, row->context - 1);
        struct inlined_call call = { demangled(name), position_of(table, row) };
        utarray_push_back(&mapped.inlined, &call);
    }
    return visit_and_free(visitor, &mapped);
}

static struct error *visit_bare_sequence(const struct bare_table *table, const uint64_t *address,
                                         struct row_visitor *visitor)
{
    ARRAY_EACH(const struct program_row, row, &table->sequence) {
        if (!address || (!row->row.end_sequence && *address >= address_of(table, row) &&
                         *address < address_of(table, row + 1)))
            TRY(visit_bare_row(table, row, visitor));
    }
    return NULL;
}

static struct error *visit_bare_tables(struct module *module, const uint64_t *address,
                                       struct row_visitor *visitor)
{
    struct bare_table table = {
        .module = module,
        .relocations = ARRAY_OF(struct placed_relocation),
        .sequence = ARRAY_OF(struct program_row),
    };
    read_relocations(&table);
    struct error *error = NULL;
    Dwarf_CU *unit = NULL;
    for (Dwarf_Off offset = 0, next;
         !error && dwarf_next_lines(module_dwarf(module), offset, &next, &unit, &table.files, NULL,
                                    NULL, NULL) == 0;
         offset = next) {
        struct line_program program;
        if (!line_program_open(module_debug_section(module, ".debug_line"), offset, &program))
            break;
        while (!error && line_program_next_sequence(&program, &table.sequence))
            error = visit_bare_sequence(&table, address, visitor);
    }
    array_free(&table.relocations);
    array_free(&table.sequence);
    return error;
}

struct error *line_map_visit(struct module *module, const uint64_t *address,
                             struct row_visitor *visitor)
{
    Dwarf *dwarf;
    TRY(module_require_dwarf(module, &dwarf));
    if (module->headers.machine == EM_CUDA || !module_debug_section(module, ".debug_info"))
        return visit_bare_tables(module, address, visitor);
    return visit_units(module, address, visitor);
}
