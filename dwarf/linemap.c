#include "dwarf/linemap.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "dwarf/debuginfo.h"
#include "dwarf/lineprogram.h"
#include "dwarf/module_private.h"
#include "dwarf/outline.h"
#include "dwarf/scopes.h"
#include "dwarf/span.h"
#include "dwarf/symbols.h"
#include "dwarf/units.h"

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
            struct inlined_call call = { die_qualified_name(module, die), die_call_position(module, die) };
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
        return line_at(module, *address, &row) ? visit_unit_row(module, &row, *address, visitor) : NULL;
    }
    for (struct unit_cursor at = { .module = module }; unit_next(&at);) {
        struct line_table table;
        line_table_open(module, &at.die, &table);
        for (size_t i = 0; i < table.count; i++)
            TRY(visit_unit_row(module, &table.rows[i], table.rows[i].address, visitor));
    }
    return NULL;
}

/* What tells the kernels of a cubin apart: the symbol to which a sequence's address is relocated. */
struct relocation {
    struct span field;
    const char *symbol;
    uint64_t addend;
};

struct bare_table {
    struct module *module;
    Elf *elf;
    Dwarf_Files *files;
    UT_array relocations; /* struct relocation */
    UT_array sequence;    /* struct program_row */
};

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return gelf_getrela(data, index, entry);
    *entry = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
    return true;
}

static void read_relocations(struct bare_table *table, const char *section_name)
{
    GElf_Shdr header, symbols_header;
    Elf_Data *entries = elf_getdata(elf_section(table->elf, section_name, &header), NULL);
    Elf_Scn *symbols = entries ? elf_getscn(table->elf, header.sh_link) : NULL;
    if (!gelf_getshdr(symbols, &symbols_header))
        return;
    GElf_Rela entry;
    for (int i = 0; get_relocation(entries, i, &entry); i++) {
        GElf_Sym symbol;
        if (!gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(entry.r_info), &symbol))
            continue;
        struct relocation relocation = {
            { entry.r_offset, entry.r_offset + 1 },
            elf_strptr(table->elf, symbols_header.sh_link, symbol.st_name),
            symbol.st_value + (uint64_t)entry.r_addend,
        };
        utarray_push_back(&table->relocations, &relocation);
    }
    spans_sort(&table->relocations);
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
    const struct relocation *relocation = spans_find(&table->relocations, row->address_field);
    return row->row.address + (relocation ? relocation->addend : 0);
}

static char *demangled(const char *name)
{
    return name && name[0] ? symbol_demangle(name, false) : NULL;
}

static struct error *visit_bare_row(const struct bare_table *table, const struct program_row *row,
                                    struct row_visitor *visitor)
{
    const struct relocation *relocation = spans_find(&table->relocations, row->address_field);
    struct mapped_row mapped = {
        .row = row->row,
        .function = relocation ? demangled(relocation->symbol) : NULL,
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
        .elf = module_debug_elf(module),
        .relocations = ARRAY_OF(struct relocation),
        .sequence = ARRAY_OF(struct program_row),
    };
    read_relocations(&table, ".rel.debug_line");
    read_relocations(&table, ".rela.debug_line");
    struct error *error = NULL;
    Dwarf_CU *unit = NULL;
    for (Dwarf_Off offset = 0, next; !error && dwarf_next_lines(module_dwarf(module), offset, &next, &unit, &table.files, NULL, NULL, NULL) == 0; offset = next) {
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
