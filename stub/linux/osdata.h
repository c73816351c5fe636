/* Tables about the whole machine, for gdb's `info os`. Their names and columns are gdbserver's. */
#pragma once

#include <stdbool.h>

/* Receives a table, row by row. Values are raw bytes. */
struct osdata_sink {
    void (*cell)(struct osdata_sink *sink, const char *column, const char *value);
    void (*end_row)(struct osdata_sink *sink);
};

struct osdata_table {
    const char *name;
    const char *title;
    const char *description;
    void (*read)(struct osdata_sink *sink);
};

/* The table of this name, or NULL. "types", and the empty name, is the list of the others. */
const struct osdata_table *osdata_find(const char *name);
