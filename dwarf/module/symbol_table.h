/* Gathering a file's symbols from wherever it has them. For dwarf/module/symbols.c alone. */
#pragma once

#include "dwarf/module/symbols.h"

struct placed_symbol {
    struct span span;
    const struct symbol *symbol;
};

/* It belongs to the file, so its addresses are unbiased. */
struct symbol_table {
    bool is_of_program;
    UT_array symbols; /* struct symbol */
    UT_array limits;  /* uint64_t: for each, the end of what it may cover if it has no size */
    struct elf_file minimal; /* From .gnu_debugdata. */

    UT_array by_address; /* struct placed_symbol; filled on first use */
    UT_array by_name;    /* struct keyed: a hash and an index in `symbols`; likewise */
};

/* Reads it the first time. */
struct symbol_table *symbol_table_of(struct module *module);
