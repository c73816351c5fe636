/* Line-number programs. */
#include "dwarf/source/lineprogram.h"
#include "tests/fuzz/fuzz.h"

void fuzz_lines(struct input input)
{
    Elf_Data section = { .d_buf = (void *)input.bytes, .d_size = input.size };
    struct line_program program;
    AUTO_ARRAY UT_array rows = ARRAY_OF(struct program_row);
    bool more = line_program_open(&section, 0, &program);
    while (more)
        more = line_program_next_sequence(&program, &rows);
}
