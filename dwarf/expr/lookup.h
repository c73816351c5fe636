/* What a name in an expression means: what it would to the compiler at that place. Where the debug
 * information cannot tell which of two things that is, the name is refused. */
#pragma once

#include "dwarf/expr/tree.h"
#include "dwarf/source/names.h"

struct lookup_query {
    const char *name; /* May be qualified. */
    const char *file; /* As in 'file.c'::name or 'libm.so.6'::name; may be NULL. */
    bool is_global;   /* As in ::name. */
    bool is_tag;      /* As in struct name. */
};

/* Makes `node` the leaf that the name stands for, or the member of `this`. */
MUST_USE struct error *expr_lookup(struct evaluator *arena, const struct expr_scope *scope,
                                   const struct lookup_query *query, struct node *node);

/* The rest is for the files that search. Each function leaves `node` NODE_UNBOUND if it finds
 * nothing, and gives an error only where searching further would give a wrong answer. */

enum wanted {
    WANT_ANY,
    WANT_TAG,   /* After struct, union or enum. */
    WANT_SCOPE, /* Before "::". */
};

/* The search for one unqualified name. */
struct lookup {
    struct evaluator *arena;
    const struct expr_scope *scope;
    enum language language;
    Dwarf_Die unit; /* The place's source file; zero if there is none. */
    const char *name;
    enum wanted wanted;
    const char *file;
};

static inline bool is_bound(const struct node *node)
{
    return node->kind != NODE_UNBOUND;
}

/* declarations.c: from a DIE to a node. */

/* Whether a child of a block or a class, or an enumerator in it, is what `lookup` wants. */
bool declares(const struct lookup *lookup, Dwarf_Die *child);

/* Whether the place's file has it on a later line. */
bool is_declared_later(const struct lookup *lookup, Dwarf_Die *die);

/* Binds anything that `declares` finds, other than an automatic variable or a data member. */
MUST_USE struct error *bind_declaration(const struct lookup *lookup, struct module *module,
                                        Dwarf_Die *die, struct node *node);

void bind_variable(const struct variable *variable, enum node_kind kind, struct node *node);

/* False if the enumeration has no such enumerator. */
bool bind_enumerator(const struct type *enumeration, const char *name, struct node *node);

/* Such as "ns::Box<int,2>", without anonymous namespaces, in the arena. */
const char *full_name(struct evaluator *arena, struct module *module, Dwarf_Die *die);

/* enclosing.c: the blocks, functions and classes around the place. */

struct enclosing {
    const char *namespace; /* The innermost around them all; "" for the global one. */
    UT_array scopes;       /* Dwarf_Die: each that may hold a using-directive. */

    /* What the name means unless something further out has it too. */
    struct node second_choice;
    bool is_doubtful; /* If so, it cannot be told which of the two is meant. */
};

MUST_USE struct error *lookup_enclosing(const struct lookup *lookup, struct enclosing *enclosing,
                                        struct node *node);

/* `this`, as the source means it; NULL where there is none. */
struct node *lookup_this(const struct lookup *lookup);

/* namespaces.c: which namespaces are searched. */

struct visible {
    const char *namespace;
    int nearness; /* A name in a nearer one hides the others. */
};

/* Each appends to an array of struct visible: for an unqualified name, and for `namespace`::name.
 */
void namespaces_around(const struct lookup *lookup, const struct enclosing *enclosing,
                       UT_array *visible);
void namespaces_within(const struct lookup *lookup, const char *namespace, UT_array *visible);

/* The module that a Rust path of crate, self and super names; NULL for any other path. */
const char *namespace_of_rust_path(const struct lookup *lookup, const char *path);

/* The nearest that holds the entry, itself or through inline namespaces; or NULL. */
const struct visible *namespace_of_entry(const UT_array *visible, struct module *module,
                                         struct name_entry *entry);

/* The symbol that a C or C++ variable has in that namespace, in the arena. */
const char *namespace_symbol_name(struct evaluator *arena, const char *namespace, const char *name);

/* globals.c: what the namespaces hold. */

MUST_USE struct error *lookup_global(const struct lookup *lookup, const UT_array *visible,
                                     struct node *node);

/* Only what the place's own source file declares. */
MUST_USE struct error *lookup_in_unit(const struct lookup *lookup, const UT_array *visible,
                                      struct node *node);

/* The variable or function that `declaration` only declares. */
MUST_USE struct error *lookup_definition(const struct lookup *lookup, struct module *module,
                                         Dwarf_Die *declaration, struct node *node);

/* The first namespace, nearer than `nearness`, in which a symbol shows a variable of the name. */
const struct visible *lookup_nearer_symbol(const struct lookup *lookup, const UT_array *visible,
                                           int nearness);

/* not_found.c */
MUST_USE struct error *lookup_not_found(const struct lookup *lookup,
                                        const struct lookup_query *query);
