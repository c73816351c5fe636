/* A module's debug information, by name. An index tells which units have a name, and only those are
 * read. Entries live as long as the module. */
#pragma once

#include "base/suggest.h"
#include "dwarf/module/module.h"

enum name_kind {
    NAME_VARIABLE = 1 << 0,
    NAME_FUNCTION = 1 << 1, /* With code, or only declared, or abstract. */
    NAME_ENUMERATOR = 1 << 2,
    NAME_TYPEDEF = 1 << 3, /* Base types too. */
    NAME_TAG = 1 << 4,     /* A struct, class, union or enum. */
    NAME_INLINED = 1 << 5, /* One inlined copy of a function. */
    NAME_NAMESPACE = 1 << 6,
    NAME_IMPORT = 1 << 7, /* A using-declaration, or a namespace's alias. */
};

struct name_entry {
    const char *name;
    enum name_kind kind;
    bool is_declaration;
    Dwarf_Die die;
    Dwarf_Die enumeration; /* An enumerator's type. */
    Dwarf_CU *unit;        /* The unit whose source declares it. */
    const char *scope;     /* See name_entry_scope. */
    struct name_entry *next;
};

/* Headers repeat their types, constants and declarations in every unit. Of those that agree in
 * name, scope, line, size and value, only the first is sure to be listed. */
enum name_depth {
    NAMES_OUTSIDE_FUNCTIONS,
    NAMES_INSIDE_FUNCTIONS, /* Inlined copies and nested functions too. */
    NAMES_WITH_REPEATS,     /* Those outside functions, in every unit that has them. */
    NAMES_OF_CLASSES,       /* Only an index: see names_of_class. */
    NAMES_DEPTH_COUNT,
};

/* The entries whose name, without scope and template arguments, is that of `name`. */
struct name_entry *names_in_module(struct module *module, const char *name, enum name_depth depth);

/* The same outside functions, but only the classes that may be `name` with these very template
 * arguments are sure to be among them. Nearly every unit has some std::pair, and few a given one.
 */
struct name_entry *names_of_class(struct module *module, const char *name);

/* The same, but only those of `unit` are sure to be among them. */
struct name_entry *names_in_unit(struct module *module, Dwarf_Die *unit, const char *name);

/* The namespaces and classes around it, such as "ns::Shape", or "". Anonymous ones are left out. */
const char *name_entry_scope(struct module *module, struct name_entry *entry);

/* The same for any function or type, for the caller to free. */
char *names_scope_of(struct module *module, Dwarf_Die *die);

/* Whether the entry's name is `name`, which may leave out template arguments. */
bool name_entry_is(const struct name_entry *entry, const char *name);

/* The same for a qualified name, which may leave out any outer scopes too. */
bool name_entry_matches(struct module *module, struct name_entry *entry, const char *qualified);

/* The same for a demangled name. */
bool names_qualified_matches(const char *name, const char *qualified);

/* Whether `typed` is the source file `path`, or its last components. `path` may be NULL. */
bool names_path_matches(const char *path, const char *typed);

/* A copy without the spaces that C++ does not need, in which compilers and users differ. */
char *name_squeezed(const char *name);

/* A squeezed copy of a type's name, in one spelling for all that gcc, clang, the demangler and
 * users write: "const unsigned long", "3" for "3UL", no inline namespaces of the standard library.
 */
char *name_canonical(const char *name);

/* The same, shorter: "std::vector<std::string>", without the standard library's default arguments.
 */
char *name_without_defaults(const char *name);

/* Whether it is worth comparing the two in that form. */
bool name_may_omit_defaults(const char *typed, const char *whole);

/* The length of a name without its template arguments. */
unsigned name_plain_length(const char *name);

/* The length of a function's name without its parameter list, and what follows that. */
size_t name_length_without_parameters(const char *name);

/* The part of a qualified name after its last "::" outside brackets. */
const char *name_last_part(const char *qualified);

/* The unit whose source declares `die`: with link-time optimisation, not the one that holds it. */
Dwarf_Die names_source_unit(Dwarf_Die *die);

/* Offers every name of these kinds. */
void names_suggest(struct module *module, unsigned kinds, struct suggestions *suggestions);
