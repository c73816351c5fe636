/* What a name in an expression means: what it would to the compiler at that place. Where the debug
 * information cannot tell which of two things that is, the name is refused. */
#pragma once

#include "dwarf/expr/tree.h"
#include "dwarf/module/symbols.h"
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
    UT_array *visible; /* struct visible: the namespaces to search. */
};

static inline Dwarf_Die own_function(const struct lookup *lookup)
{
    return lookup->scope->scopes[lookup->scope->scope_count - 1];
}

/* NULL past the last. The program is the first. */
static inline struct module *nth_module(const struct lookup *lookup, size_t index)
{
    struct modules *modules = lookup->scope->modules;
    return index < modules_count(modules) ? modules_at(modules, index) : NULL;
}

/* Fortran's modules are namespaces. */
static inline bool is_namespace(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_namespace || dwarf_tag(die) == DW_TAG_module;
}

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

/* enclosing.c: the blocks, functions and classes around the place, from the inside out. */

struct enclosing {
    const char *namespace; /* The innermost around them all; "" for the global one. */
    UT_array *scopes;      /* Dwarf_Die: each that may hold a using-directive. */

    /* What the name means unless something further out has it too. */
    struct node second_choice;
    bool is_doubtful; /* If so, it cannot be told which of the two is meant. */
};

/* Where to put a meaning that is doubtful. */
static inline struct node *doubt(struct enclosing *enclosing)
{
    enclosing->is_doubtful = true;
    enclosing->second_choice = (struct node){ 0 };
    return &enclosing->second_choice;
}

MUST_USE struct error *lookup_enclosing(const struct lookup *lookup, struct enclosing *enclosing,
                                        struct node *node);

/* locals.c: the place's own blocks, and `this`. */

MUST_USE struct error *lookup_local(const struct lookup *lookup, struct enclosing *enclosing,
                                    struct node *node);

/* Sets *found to what `scope` itself declares, also in its abstract instance or its class. Notes
 * the scope in `enclosing`, unless that is NULL. */
bool scope_declares(const struct lookup *lookup, struct enclosing *enclosing, Dwarf_Die scope,
                    Dwarf_Die *found);

/* Whether it is an argument, or a variable that is defined where it is declared. */
bool defines_variable(Dwarf_Die *die);

/* What the function's own class is reached through, which in a lambda is its closure; and `this`
 * as the source means it. Each is NULL where there is none. */
struct node *lookup_object(const struct lookup *lookup);
struct node *lookup_this(const struct lookup *lookup);

bool class_is_closure(struct module *module, Dwarf_Die *class);

/* namespaces.c: which namespaces are searched. */

struct visible {
    const char *namespace;
    int nearness; /* A name in a nearer one hides the others. */
};

/* What precedes the last part of a qualified name, or "", in the arena. */
const char *qualifier_of(struct evaluator *arena, const char *qualified);

/* Each fills lookup->visible: for an unqualified name, and for `namespace`::name. */
void namespaces_around(const struct lookup *lookup, const struct enclosing *enclosing);
void namespaces_within(const struct lookup *lookup, const char *namespace);

/* The module that a Rust path of crate, self and super names; NULL for any other path. */
const char *namespace_of_rust_path(const struct lookup *lookup, const char *path);

/* The nearest that holds the entry, itself or through inline namespaces; or NULL. */
const struct visible *namespace_of_entry(const struct lookup *lookup, struct module *module,
                                         struct name_entry *entry);

/* symbols.c: names that only ELF symbols tell of. */

/* That of the nearest namespace, or NULL. `module` may be NULL. */
const struct symbol *lookup_symbol(const struct lookup *lookup, struct module *module,
                                   bool is_exported);

/* The first namespace, nearer than `nearness`, in which a symbol shows a variable of the name. */
const struct visible *lookup_nearer_symbol(const struct lookup *lookup, int nearness);

/* Each accepts a NULL symbol. The second fails for a static of which the module has several. */
MUST_USE struct error *bind_symbol(const struct lookup *lookup, struct module *module,
                                   const struct symbol *symbol, struct node *node);
MUST_USE struct error *check_no_namesake(const struct lookup *lookup, struct module *module,
                                         const struct symbol *symbol);

static inline bool is_variable(const struct symbol *symbol)
{
    return symbol && (symbol->type == STT_OBJECT || symbol->type == STT_TLS);
}

/* globals.c: what the namespaces hold. */

MUST_USE struct error *lookup_global(const struct lookup *lookup, struct node *node);

/* Only what the place's own source file declares. */
MUST_USE struct error *lookup_in_unit(const struct lookup *lookup, struct node *node);

/* The variable or function that `declaration` only declares. */
MUST_USE struct error *lookup_definition(const struct lookup *lookup, struct module *module,
                                         Dwarf_Die *declaration, struct node *node);

/* not_found.c */
MUST_USE struct error *lookup_not_found(const struct lookup *lookup,
                                        const struct lookup_query *query);
