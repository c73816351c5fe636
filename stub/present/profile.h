/* Counted stacks, as a list of the functions that took most, and as a flame graph. */
#pragma once

#include "base/containers.h"
#include "stub/present/output.h"

/* Both take an array of these. */
struct counted_stack {
    const char *functions; /* From the outermost in, between semicolons. Printable. */
    uint64_t count;
};

/* Appends a table of the first `limit` functions, by the samples in their own code. */
void profile_add_top(struct output *output, const UT_array *stacks, size_t limit);

/* Appends a whole SVG document, which has no script and refers to no other file. Sorts `stacks`. */
void profile_add_flame_graph(struct buffer *out, UT_array *stacks, const char *title);
