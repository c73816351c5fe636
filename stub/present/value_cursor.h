/* A value as it is shown: what it stands for, and its children, each read only when asked for.
 * Text, JSON and an editor's tree all walk values with it, and it alone consults the printers.
 * A cursor owns nothing: it lasts as long as its value. */
#pragma once

#include "dwarf/value/value.h"

enum value_shape {
    SHAPE_LEAF,    /* Any value that is not VALUE_OK, too. */
    SHAPE_POINTER, /* Or a reference. Its one child is its target, if it has one. */
    SHAPE_MEMBERS,
    SHAPE_ELEMENTS,
};

struct value_cursor {
    const struct value *opened;
    const struct value *value; /* What is shown: `opened`, or what that stands for. */
    enum value_shape shape;
    uint64_t count;  /* Of the children. */
    bool is_text;    /* value_string applies to `opened`. */
    bool is_pointee; /* The members were reached through a pointer. */

    const struct value *child; /* The one before `next`, or NULL. */
    uint64_t next, shown;
};

/* Without printers. */
struct value_cursor value_cursor_raw(const struct value *value);

/* A vector stands for its array, and a smart pointer for its pointer, if that is known. */
struct value_cursor value_cursor_open(const struct value *value);

/* As an editor expands it: a reference stands for its object too. */
struct value_cursor value_cursor_expand(const struct value *value);

/* Goes on from a pointer to the members of a plain struct. This reads the struct. */
void value_cursor_follow(struct value_cursor *cursor);

/* Any child; past the last, an unknown value. Going forward by one is always cheap. */
const struct value *value_cursor_seek(struct value_cursor *cursor, uint64_t index);

/* An expression for a child, given one for the opened value. Either may be NULL. */
const char *value_cursor_path(struct value_cursor *cursor, uint64_t index, const char *path);

/* The rest is for showing a value with all that is in it, within limits. */
struct value_budget {
    unsigned depth;  /* Of the value at hand; its reader counts it. */
    unsigned *parts; /* Shown so far, at all depths together. */
};

/* NULL at the end; or at a limit, with `next` still below `count`. */
const struct value *value_cursor_next(struct value_cursor *cursor, struct value_budget budget);

/* Passes a long run of elements that equal the last one read. Returns its length, or 0. */
uint64_t value_cursor_skip_repeats(struct value_cursor *cursor);

/* What is shown unasked for a reference or an implicit pointer; NULL for other values. */
const struct value *value_cursor_target(const struct value_cursor *cursor,
                                        struct value_budget budget);
