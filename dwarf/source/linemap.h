/* A file's line rows with the inlined calls that lead to each: from ordinary DWARF, or from
 * NVIDIA's extended line maps, which have no units and name the calls themselves. */
#pragma once

#include "dwarf/source/lines.h"

struct inlined_call {
    char *function;              /* May be NULL. */
    struct source_position site; /* Where it is called. */
};

/* Good only during the visit. */
struct mapped_row {
    struct line_row row;
    char *function;   /* The one that has the machine code, such as a kernel. May be NULL. */
    UT_array inlined; /* struct inlined_call, innermost first */
};

struct row_visitor {
    struct error *(*visit)(struct row_visitor *visitor, const struct mapped_row *row);
};

/* Visits every row or, unless `address` is NULL, the one that describes it; in a cubin, that is one
 * for each kernel, since all start at 0. Stops at the visitor's first error. */
MUST_USE struct error *line_map_visit(struct module *module, const uint64_t *address,
                                      struct row_visitor *visitor);
