/* Runs a line-number program.
 *
 * libdw sorts a unit's rows by address and forgets their sequences. That interleaves real code with
 * functions that the linker discarded, and the kernels of a cubin with each other, since all those
 * start at address 0. Here rows come in the program's order. */
#pragma once

#include <libelf.h>

#include "base/containers.h"
#include "dwarf/file/raw_form.h"
#include "dwarf/source/lines.h"

struct program_row {
    struct line_row row; /* Unbiased, and with no `end` or file name. */
    uint64_t file;
    uint64_t address_field; /* Where the address was last set, as an offset in the section. */

    /* NVIDIA's extension. */
    uint64_t context;       /* The row, from 1 in this sequence, that calls this one; else 0. */
    uint64_t function_name; /* Of the inlined function, as an offset in .debug_str. */
};

struct line_program {
    const uint8_t *section;
    const uint8_t *at, *end;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;
    uint64_t names_offset;
    struct raw_format format;
    struct reader files; /* The header's tables, for dwarf/source/linefiles.h. */
};

/* False if there is no sound header at `offset` in .debug_line. */
bool line_program_open(const Elf_Data *section, uint64_t offset, struct line_program *program);

/* Replaces `rows` (struct program_row) with the next sequence. False when there is no whole one. */
bool line_program_next_sequence(struct line_program *program, UT_array *rows);
