/* A value as it is shown: what it stands for, and its children, each read only when asked for.
 * Text, JSON and an editor's tree all walk values with it, so printers apply alike in each.
 * A cursor owns nothing: it lasts as long as its value. */
#pragma once

#include "dwarf/expr/printed.h"

enum value_shape {
    SHAPE_LEAF,    /* Any value that is not VALUE_OK, too. */
    SHAPE_POINTER, /* Or a reference, or a box. Its one child is its target, if it has one. */
    SHAPE_MEMBERS,
    SHAPE_ELEMENTS, /* A user's printer may put named children among them. */
};

struct value_cursor {
    const struct value *opened;
    const struct value *value; /* What is shown: `opened`, or what that stands for. */
    enum value_shape shape;
    uint64_t count;  /* Of the children. */
    bool has_more;   /* They are in a list, and have been counted only so far. */
    bool is_text;    /* value_cursor_text applies. */
    bool is_pointee; /* The members were reached through a pointer. */

    const char *dynamic_type;   /* NULL unless it is known to differ. */
    uint64_t whole_address;     /* Of the C++ object that `value` points into, if it has that. */
    const struct value *object; /* `opened` with its dynamic type. */
    struct printed *printed;    /* May be NULL. */
    bool printer_has_children;  /* They are not those of `value`. */
    enum printed_children which;
    unsigned boxes; /* That lie between `opened` and `object`. */

    struct printed_child child; /* The one before `next`; its value may be NULL. */
    uint64_t next, shown;
};

/* Without printers. */
struct value_cursor value_cursor_raw(const struct value *value);

/* A vector stands for its array, and a smart pointer for its pointer. A container that is damaged
 * stands for an unknown value. */
struct value_cursor value_cursor_open(const struct value *value);

/* As an editor expands it: a reference or a box stands for its object too, and all children are
 * counted. `bookmarks` may be NULL. */
struct value_cursor value_cursor_expand(const struct value *value);
struct value_cursor value_cursor_resume(const struct value *value, struct bookmarks *bookmarks);

/* The same, but its children are only its elements, and a map's are pairs. */
struct value_cursor value_cursor_elements(const struct value *value);

/* Goes on from a pointer to the members of a struct. This reads the struct. */
void value_cursor_follow(struct value_cursor *cursor);

/* Any child; past the last, an unknown value. Going forward by one is always cheap. */
const struct value *value_cursor_seek(struct value_cursor *cursor, uint64_t index);

/* An expression for a child, given one for the opened value. Either may be NULL. */
const char *value_cursor_path(struct value_cursor *cursor, uint64_t index, const char *path);

enum string_end value_cursor_text(const struct value_cursor *cursor, size_t limit,
                                  struct buffer *out);

/* The rest is for showing a value with all that is in it, within limits. */
struct value_limits {
    uint64_t elements; /* Of each array or container. */
    size_t characters;
};

struct value_budget {
    const struct value_limits *limits;
    unsigned depth;  /* Of the value at hand; its reader counts it. */
    unsigned *parts; /* That may still be shown, at all depths together. */
};

enum {
    SHOWN_MAX_PARTS = 2000
};

extern const struct value_limits value_usual_limits;

/* Takes one part from the budget, unless it is spent. */
bool value_budget_take(struct value_budget budget);

/* NULL at the end; or at a limit or a break in a list, with `next` still below `count`. */
const struct value *value_cursor_next(struct value_cursor *cursor, struct value_budget budget);

/* Passes a long run of elements that equal the last one read. Returns its length, or 0. */
uint64_t value_cursor_skip_repeats(struct value_cursor *cursor);

/* What is shown unasked for a reference, a box or an implicit pointer; NULL for other values. */
const struct value *value_cursor_target(const struct value_cursor *cursor,
                                        struct value_budget budget);

/* What the user asked of the opened value holds for all that is in it. */
const struct value *value_cursor_inherit(const struct value_cursor *cursor,
                                         const struct value *child);
