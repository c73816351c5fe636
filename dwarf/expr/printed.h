/* A value as its printer shows it. All that is returned lasts as long as the value. Memory is read
 * only through its evaluator's view, and only for what is asked for. */
#pragma once

#include "dwarf/value/value.h"

enum {
    PRINTED_MAX_COUNT = 100000000 /* Of the elements of a list that has to be counted. */
};

enum printer_kind {
    PRINTER_PLAIN,
    PRINTER_TEXT,
    PRINTER_SET,
    PRINTER_MULTISET,
    PRINTER_KEYS, /* A set of the keys of the map that it expands. */
    PRINTER_MAP,
    PRINTER_MULTIMAP,
};

/* A display string, evaluated. Each link has a text or a value. */
struct phrase {
    const char *text;
    const struct value *value;
    bool is_bare; /* A string goes without its quotes. */
    struct phrase *next;
};

struct printed {
    const struct value *object;
    enum printer_kind kind;

    /* If it is damaged, or too little of it is known: an unknown value that says why. */
    const struct value *problem;

    const struct phrase *summary;   /* Each of these may be NULL. */
    const struct value *text;       /* For printed_read_text. */
    const struct value *stands_for; /* The pointer, array or number that it is in effect. */
    const struct value *pointer;    /* That it acts as in expressions. */
    const struct value *held;
    const char *dynamic_type; /* That of `held`, where it is a trait object. */
    const char *held_name;    /* Of a variant's alternative. */

    bool is_holder;    /* Of `held`, or of nothing. */
    bool is_optional;  /* It is a holder that can be empty. */
    bool has_children; /* If not, they are those of `stands_for`, or else its own members. */
    bool has_elements; /* Some of them may be a collection's. */
    bool is_live;
    struct segment *segments;
};

/* NULL if it has no printer. */
struct printed *printed_open(const struct value *value);

/* The same, unless the user has asked to see it raw. */
struct printed *printed_open_to_show(const struct value *value);
bool value_is_shown_raw(const struct value *value);

struct printed_child {
    const struct value *value;  /* Of a map's element, what the key maps to. */
    const struct value *key;    /* NULL except in a map. */
    const struct value *entry;  /* The pair of the two, if there is one; else `value`. */
    const struct phrase *label; /* NULL if the value's own name will do. */
    bool is_element;
    bool has_own_key;  /* No other element has that key. */
    bool is_break;     /* The collection is damaged here, and so from here on. */
    uint64_t position; /* Among the elements. */
};

enum printed_children {
    CHILDREN_ALL,
    CHILDREN_ELEMENTS,
    CHILDREN_NAMED,
};

/* A list that does not know its length is counted only until `enough` are known; then *is_whole is
 * cleared. One that is damaged ends with a child that says so. */
uint64_t printed_count(struct printed *printed, enum printed_children which, uint64_t enough,
                       bool *is_whole);

/* That child's value, if it has been reached; else NULL. */
const struct value *printed_breakage(const struct printed *printed);

/* Any child, and past the last an unknown one. Going forward by one is always cheap. */
struct printed_child printed_child(struct printed *printed, enum printed_children which,
                                   uint64_t index);

/* Places in a list or tree, kept from one evaluator to the next, so that any child is cheap. They
 * are for one object, and for as long as memory stays as it is. Start with a zeroed one. */
struct bookmarks {
    UT_array walks;
    bool is_counted;
    uint64_t count;
};

void printed_use_bookmarks(struct printed *printed, struct bookmarks *bookmarks);

/* Leaves them empty and usable. */
void bookmarks_free(struct bookmarks *bookmarks);

enum string_end printed_read_text(const struct printed *printed, size_t limit, struct buffer *out);

/* What is behind references, boxes, optionals and atomics; any other value itself. */
const struct value *value_unwrapped(const struct value *value);
/* As value_is_string and value_string, but for a library's strings too, and behind all those. */
bool value_has_text(const struct value *value);
enum string_end value_text(const struct value *value, size_t limit, struct buffer *out);

/* A digest of the first elements of the containers that it is, or has as members. */
unsigned value_digest(const struct value *value);
