#include "dwarf/source/lineprogram.h"

#include <dwarf.h>

#include "base/slow.h"
#include "dwarf/reader.h"

bool line_program_open(const Elf_Data *section, uint64_t offset, struct line_program *program)
{
    if (!section)
        return false;
    struct reader all = reader_of(section->d_buf, section->d_size);
    read_bytes(&all, offset);
    struct raw_format format = { 0 };
    struct reader unit = read_dwarf_unit(&all, &format.offset_size);
    uint64_t version = read_unsigned(&unit, 2);
    format.version = (uint8_t)version;
    if (version >= 5) {
        format.address_size = read_byte(&unit);
        read_byte(&unit); /* The size of a segment. */
    }
    struct reader header = read_part(&unit, read_unsigned(&unit, format.offset_size));

    *program = (struct line_program){ .section = section->d_buf, .at = unit.at, .end = unit.end };
    program->instruction_size = read_byte(&header);
    if (version >= 4)
        read_byte(&header); /* Operations in an instruction: one, except on VLIW processors. */
    program->default_is_stmt = read_byte(&header);
    program->line_base = (int8_t)read_signed(&header, 1);
    program->line_range = read_byte(&header);
    program->opcode_base = read_byte(&header);
    program->operand_counts = read_bytes(&header, program->opcode_base - UINT64_C(1));
    program->format = format;
    program->files = header;
    if (reader_left(&header) >= 4) /* NVIDIA adds this field last; no other program uses it. */
        program->names_offset = load_le(header.end - 4, 4);
    return !header.failed && version >= 2 && version <= 5 && program->line_range != 0;
}

/* Each of these three returns whether the opcode makes a row. */

static bool run_extended(const struct line_program *program, struct reader *code,
                         struct program_row *state)
{
    struct reader operands = read_part(code, read_uleb(code));
    switch (read_byte(&operands)) {
    case DW_LNE_end_sequence:
        state->row.end_sequence = true;
        return true;
    case DW_LNE_set_address:
        state->address_field = (uint64_t)(operands.at - program->section);
        state->row.address = read_unsigned(&operands, reader_left(&operands));
        return false;
    case DW_LNE_set_discriminator:
        state->row.discriminator = (unsigned)read_uleb(&operands);
        return false;
    case DW_LNE_NVIDIA_inlined_call:
        state->context = read_uleb(&operands);
        state->function_name = program->names_offset + read_uleb(&operands);
        return false;
    case DW_LNE_NVIDIA_set_function_name:
        state->function_name = program->names_offset + read_uleb(&operands);
        return false;
    default:
        return false;
    }
}

static uint64_t special_advance(const struct line_program *program, unsigned opcode)
{
    return (uint64_t)((opcode - program->opcode_base) / program->line_range) *
           program->instruction_size;
}

static bool run_standard(const struct line_program *program, uint8_t opcode, struct reader *code,
                         struct program_row *state)
{
    struct line_row *row = &state->row;
    switch (opcode) {
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += read_uleb(code) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->position.line += (unsigned)read_sleb(code);
        break;
    case DW_LNS_set_file:
        state->file = read_uleb(code);
        break;
    case DW_LNS_set_column:
        row->position.column = (unsigned)read_uleb(code);
        break;
    case DW_LNS_negate_stmt:
        row->is_stmt = !row->is_stmt;
        break;
    case DW_LNS_set_basic_block:
        row->basic_block = true;
        break;
    case DW_LNS_const_add_pc:
        row->address += special_advance(program, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += read_unsigned(code, 2);
        break;
    case DW_LNS_set_prologue_end:
        row->prologue_end = true;
        break;
    case DW_LNS_set_epilogue_begin:
        row->epilogue_begin = true;
        break;
    case DW_LNS_set_isa:
        row->isa = (unsigned)read_uleb(code);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            read_uleb(code);
    }
    return false;
}

static bool run_opcode(const struct line_program *program, struct reader *code,
                       struct program_row *state)
{
    uint8_t opcode = read_byte(code);
    if (opcode == 0)
        return run_extended(program, code, state);
    if (opcode < program->opcode_base)
        return run_standard(program, opcode, code, state);
    state->row.address += special_advance(program, opcode);
    state->row.position.line +=
        (unsigned)(program->line_base + (opcode - program->opcode_base) % program->line_range);
    return true;
}

bool line_program_next_sequence(struct line_program *program, UT_array *rows)
{
    struct reader code = { .at = program->at, .end = program->end };
    struct program_row state = {
        .row = { .position.line = 1, .is_stmt = program->default_is_stmt },
        .file = 1,
    };
    utarray_clear(rows);
    while (reader_left(&code) && !state.row.end_sequence && !slow_work_cancelled()) {
        if (!run_opcode(program, &code, &state))
            continue;
        utarray_push_back(rows, &state);
        state.row.discriminator = 0;
        state.row.basic_block = state.row.prologue_end = state.row.epilogue_begin = false;
    }
    program->at = code.at;
    return state.row.end_sequence;
}
