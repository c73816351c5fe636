/* Values as text in gdb's manner, and as JSON. */
#pragma once

#include "dwarf/value/value.h"

enum {
    RENDER_MAX_STRING = 4096
};

/* Appends what gdb's `info locals` prints after "name = ", on one line that is safe for a
 * terminal. An unknown value reads "<optimized out>", "<not saved>" and so on. */
void render_value_text(struct buffer *out, const struct value *value);

/* The same, to be copied: up to a million parts, and 16 Mi characters of each string. */
void render_value_whole(struct buffer *out, const struct value *value);

/* The same, to tell values apart: a string or a reference has no address, and strings are as long
 * as in JSON. */
void render_value_key(struct buffer *out, const struct value *value);
/* Appends a VALUE object as the next element of an array; see json_write_open. */
void render_value_json(struct buffer *out, const struct value *value);

/* Appends a value that is VALUE_OK in the form of the JSON's `value`, if it has one. */
bool render_scalar(struct buffer *out, const struct value *value);

/* Appends "main" or "table+8" for a pointer into a symbol or a function, or returns false. */
bool render_symbol(struct buffer *out, const struct value *value);
