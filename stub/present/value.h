/* Values as text in gdb's manner, and as JSON. */
#pragma once

#include "dwarf/value/value.h"

/* How much of one value is shown. */
enum {
    RENDER_MAX_ELEMENTS = 200, /* Of each array. */
    RENDER_MAX_STRING = 4096,
    RENDER_MAX_DEPTH = 20,
    RENDER_MAX_PARTS = 2000, /* At all depths together. */
};

/* Appends what gdb's `info locals` prints after "name = ", on one line that is safe for a
 * terminal. An unknown value reads "<optimized out>", "<not saved>" and so on. */
void render_value_text(struct buffer *out, const struct value *value);

/* Appends a VALUE object as the next element of an array; see json_write_open. */
void render_value_json(struct buffer *out, const struct value *value);

/* What is shown for a library's vector or smart pointer: its array or pointer, if that is known.
 * NULL for any other value. */
const struct value *render_contents(const struct value *value);
