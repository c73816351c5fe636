/* A <Type> of a natvis file, compiled for one type of the program. printed.h applies it to a value.
 * A printer lasts until any module of its program goes. */
#pragma once

#include "dwarf/expr/printed.h"
#include "dwarf/expr/subject.h"
#include "dwarf/natvis/natvis.h"

/* An expression with its format specifier, as in "data,[size]s8". */
struct formula {
    const struct node *node;
    const struct type *type;      /* Of what it gives, once formatted. */
    const struct node *length;    /* Makes a pointer an array. May be NULL. */
    const struct type *character; /* Makes it text. May be NULL. */
    const char *view;
    bool is_hex, is_decimal, is_raw, is_static;
    bool is_bare;        /* Text has no quotes. */
    bool has_no_address; /* A pointer stands for its target. */
};

/* "size={n}" is a text and a formula. Each link has one of the two. */
struct wording {
    const char *text;
    struct formula formula;
    struct wording *next;
};

/* An element of the file. */
struct clause {
    enum natvis_tag tag;
    const struct natvis_element *element;
    const struct node *condition;          /* May be NULL. */
    const char *only_views, *except_views; /* Lists with semicolons; may be NULL. */
    struct formula formula;                /* Its text, where that is an expression. */
    struct wording *wording; /* Its text or its name, where that is a display string. */
    unsigned slot;           /* That a <Variable> or an <Exec> sets. */
    const struct type *type; /* Of that slot, or of the nodes of a list or tree. */
    struct clause *parent, *children, *next, *prev;
};

struct printer {
    const struct type *type;
    const struct natvis_entry *entry; /* NULL if it only passes on to that of a base class. */
    UT_array arguments;               /* struct natvis_argument */
    struct expr *holder;
    struct clause *root; /* NULL while it is being compiled. */
    enum printer_kind kind;
    bool is_for_expressions; /* It does not change how the type is shown. */

    /* What an expression can do with such a value. Each type is NULL where there is no such thing.
     */
    const struct type *element; /* Of a map, the pair. */
    const struct type *key, *mapped;
    const struct type *unkeyed; /* Its element, where it expands to a sequence at times. */
    const struct type *pointer; /* That it acts as. */
    const struct type *held;
    const struct node *delegate; /* The member that it stands for in every way. */
    bool has_elements, has_text;
    bool is_optional;        /* It may hold nothing. */
    bool is_indexable;       /* Its pointer is into an array. */
    bool has_own_comparison; /* The program may take different keys or characters as equal. */
};

/* NULL if the type has none, or none that fits its members. */
const struct printer *printer_for(struct evaluator *evaluator, const struct type *type);

/* The type of the child that has this name; NULL if there is none. */
const struct type *printer_item_type(const struct printer *printer, const char *name);

/* Makes a NODE_CALL, whose operands are checked, a NODE_APPLY of the intrinsic that it names. It
 * stays as it is if there is none. */
MUST_USE struct error *printer_bind_intrinsic(const struct printer *printer, struct expr *holder,
                                              struct node *call);

/* The rest is for the files that compile printers. */

struct compilation {
    const struct printer *printer;
    struct expr *holder;
    struct expr_subject subject;
    unsigned each; /* $k */
    unsigned next_slot;
};

/* printer_formula.c: the texts in a file. */

struct compilation compilation_new(const struct printer *printer, struct expr *holder);
MUST_USE struct error *compile_expression(const struct compilation *compilation, const char *text,
                                          const struct node **node);
MUST_USE struct error *compile_formula(const struct compilation *compilation, const char *text,
                                       struct formula *formula);
MUST_USE struct error *compile_wording(const struct compilation *compilation, const char *text,
                                       struct wording **wording);

/* printer_clauses.c: its elements. */

MUST_USE struct error *compile_clauses(const struct printer *printer, struct clause **root);

/* The first child with this tag, whatever its condition; or NULL. */
const struct clause *clause_child(const struct clause *parent, enum natvis_tag tag);

/* printer_traits.c: sets what an expression can do, from printer->root. */
MUST_USE struct error *printer_find_traits(struct printer *printer);
