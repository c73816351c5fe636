/* Line-number programs. */
#include "dwarf/source/linefiles.h"
#include "tests/fuzz/fuzz.h"

void fuzz_lines(struct input input)
{
    Elf_Data section = { .d_buf = (void *)input.bytes, .d_size = input.size };
    struct line_program program;
    AUTO_ARRAY UT_array rows = ARRAY_OF(struct program_row);
    bool more = line_program_open(&section, 0, &program);
    AUTO_ARRAY UT_array files = ARRAY_OF(struct line_file);
    struct raw_file strings = { .line_str = reader_of("a\0b", sizeof "a\0b") };
    if (more)
        line_files_read(&program, (struct raw_unit){ .file = &strings }, "/", &files);
    ARRAY_EACH(const struct line_file, file, &files)
        fuzz_touch(file->name, file->name ? strlen(file->name) : 0);
    while (more)
        more = line_program_next_sequence(&program, &rows);
}
