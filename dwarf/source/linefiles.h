/* The table of files in a line-number program's header. libdw 0.188 would run the whole program to
 * give it, and keep every row. */
#pragma once

#include "dwarf/file/raw_unit.h"
#include "dwarf/source/lineprogram.h"

struct line_file {
    const char *name;      /* NULL where a number stands for no file. */
    const char *directory; /* May be NULL. */
};

/* Appends a struct line_file for each number, from 0 up to any damage. The strings are those of
 * `unit`, which needs only its `file` and `str_offsets_base`. `directory` is the compilation's. */
void line_files_read(const struct line_program *program, struct raw_unit unit,
                     const char *directory, UT_array *files);
