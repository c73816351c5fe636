/* Natvis files, which say in XML how to show a type. dwstub's own printers are such files too, with
 * a few more elements. Here they are read, and matched with types; dwarf/expr/printer.h runs them.
 */
#pragma once

#include "base/error.h"
#include "dwarf/value/type.h"

enum {
    NATVIS_MAX_SIZE = 16 << 20,
    NATVIS_MAX_DEPTH = 64,
    NATVIS_MAX_ARGUMENTS = 256, /* That the wildcards of one name stand for. */
};

enum natvis_tag {
    NATVIS_DOCUMENT,
    NATVIS_ROOT,
    NATVIS_TYPE,
    NATVIS_ALTERNATIVE_TYPE,
    NATVIS_INTRINSIC,
    NATVIS_PARAMETER,
    NATVIS_REQUIRE,
    NATVIS_DISPLAY_STRING,
    NATVIS_STRING_VIEW,
    NATVIS_SMART_POINTER,
    NATVIS_HELD,
    NATVIS_EXPAND,
    NATVIS_ITEM,
    NATVIS_SYNTHETIC,
    NATVIS_EXPANDED_ITEM,

    /* Collections. */
    NATVIS_ARRAY_ITEMS,
    NATVIS_INDEX_LIST_ITEMS,
    NATVIS_LINKED_LIST_ITEMS,
    NATVIS_TREE_ITEMS,
    NATVIS_CUSTOM_LIST_ITEMS,

    NATVIS_SIZE,
    NATVIS_RANK,
    NATVIS_DIRECTION,
    NATVIS_VALUE_POINTER,
    NATVIS_VALUE_NODE,
    NATVIS_HEAD_POINTER,
    NATVIS_NEXT_POINTER,
    NATVIS_LEFT_POINTER,
    NATVIS_RIGHT_POINTER,
    NATVIS_VARIABLE,
    NATVIS_LOOP,
    NATVIS_IF,
    NATVIS_ELSEIF,
    NATVIS_ELSE,
    NATVIS_BREAK,
    NATVIS_EXEC,

    NATVIS_TAG_COUNT,
};

static inline bool natvis_is_collection(enum natvis_tag tag)
{
    return tag >= NATVIS_ARRAY_ITEMS && tag <= NATVIS_CUSTOM_LIST_ITEMS;
}

struct natvis_element {
    enum natvis_tag tag;
    unsigned line;
    const char *text;        /* Without the spaces around it. */
    const char **attributes; /* Names and values in turn, and then NULL. */
    struct natvis_element *parent, *children, *next, *prev;
};

/* NULL if it is missing. */
const char *natvis_attribute(const struct natvis_element *element, const char *name);
bool natvis_flag(const struct natvis_element *element, const char *name, bool otherwise);
const char *natvis_tag_name(enum natvis_tag tag);

/* The <AutoVisualizer> of a file, in `arena`. What dwstub does not serve is left out, with whatever
 * would be wrong without it, and appended to `skipped` in words. */
MUST_USE struct error *natvis_parse(struct arena *arena, const char *text, size_t size,
                                    struct natvis_element **root, struct buffer *skipped);

/* One name of a <Type>. */
struct natvis_entry {
    const struct natvis_element *type;
    const struct natvis_element *naming; /* That, or one of its <AlternativeType>s. */
    const char *pattern;                 /* Canonical. */
    const char *path;                    /* NULL for one of dwstub's own. */
    int priority;
    size_t order;
};

/* The user's files, and what the user asks of all printers. Start with a zeroed one. Entries only
 * come, so what points to one stays good. */
struct natvis_set {
    bool is_raw;
    unsigned generation; /* Grows with each file. */
    UT_array entries;    /* const struct natvis_entry *, in the order in which to try them */
    struct natvis_file *files;
    struct arena arena;
};

/* Sets *warning, for the caller to free, if the file uses what dwstub skips. A file that has been
 * changed since it was added replaces itself. */
MUST_USE struct error *natvis_add_file(struct natvis_set *set, const char *path, char **warning);
MUST_USE struct error *natvis_add_text(struct natvis_set *set, const char *path, const char *text,
                                       size_t size, char **warning);
void natvis_set_free(struct natvis_set *set);

/* Those of the standard libraries. */
const struct natvis_set *natvis_builtin(void);

/* The user's for these modules. Never NULL. */
const struct natvis_set *natvis_of(const struct modules *modules);

/* What a wildcard stands for: $T1 is the first. */
struct natvis_argument {
    const char *text;
    const struct type *type; /* NULL for a value, and where only the text is known. */
};

/* A type's name, in the forms that patterns are matched with. */
struct natvis_subject {
    const struct type *type;
    /* Its own; and that without its inline namespaces, one such as "go.slice", or NULL. */
    const char *names[2];
};

struct natvis_subject natvis_subject_of(struct arena *arena, const struct type *type);

/* Whether the canonical `pattern` names the type. If so, fills `arguments`, an array of struct
 * natvis_argument whose text is in `arena`. */
bool natvis_matches(struct arena *arena, const char *pattern, const struct natvis_subject *subject,
                    UT_array *arguments);
