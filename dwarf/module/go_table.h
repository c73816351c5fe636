/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "dwarf/module/symbols.h"

/* Appends a struct symbol, without the bias, for each function; none unless it is a Go program of
 * version 1.2 or later. Names point into the file. */
void go_table_list(struct module *module, UT_array *symbols);

/* The same for a table's bytes. `text` is where the code begins, if the table does not say. */
void go_table_parse(const uint8_t *table, size_t size, uint64_t text, UT_array *symbols);
