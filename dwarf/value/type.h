/* Types. Typedefs and qualifiers only change a type's name, so nobody has to look through them.
 *
 * A type from a DIE lives as long as its module; the others, as long as the evaluator's values.
 * No function here returns NULL for a type: what cannot be understood is TYPE_UNSUPPORTED. */
#pragma once

#include "base/containers.h"
#include "base/floats.h"
#include "dwarf/value/evaluator.h"

enum {
    TYPE_MAX_DEPTH = 100 /* Of types made from each other. */
};

/* Past any real object, and small enough that its bits can be counted. */
#define TYPE_MAX_SIZE (UINT64_C(1) << 56)

enum type_kind {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER, /* Characters too. */
    TYPE_ENUM,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_COMPLEX,
    TYPE_ARRAY,  /* Vectors too. Each dimension is an array of its own. */
    TYPE_STRUCT, /* Classes and Rust's enums too. */
    TYPE_UNION,
    TYPE_FUNCTION,
    TYPE_UNSUPPORTED,
};

struct type {
    enum type_kind kind;
    const char *name;      /* As gdb spells it: "const char *", "int (*)[3]". */
    size_t name_hole;      /* Where in `name` a declaration would put its identifier. */
    bool name_has_pointer; /* There is a `*` or `&` before the hole. */
    uint64_t size;         /* 0 if `is_incomplete` or `is_dynamic`. */

    /* What a pointer or reference refers to, an array or complex number holds, or a function
     * returns. */
    const struct type *target;
    uint64_t count;           /* Of an array's elements. */
    int64_t first_index;      /* Of an array, as its language counts. */
    int64_t stride;           /* In bytes; 0 unless an array's elements lie apart. */
    enum float_format format; /* Of a float. */
    /* Of a Fortran component of deferred length: the bits from it to the one that holds that. */
    int64_t length_distance;

    bool is_signed;
    bool is_character;
    bool is_const; /* An array's elements have it for the array. */
    bool is_vector;
    bool is_rust, is_fortran;
    bool is_incomplete; /* Only declared here, or an array without a bound. */
    bool is_dynamic;    /* An array whose bounds depend on a frame. A value's type never is. */
    bool is_fitted;     /* A struct that ends with a `dyn Trait`, laid out for one object. */

    /* What defines it, behind any typedefs; for an array, its dimension. NULL and zero for a type
     * without debug information. */
    struct module *module;
    Dwarf_Die die;

    /* Of a struct whose layout dwstub itself supplies. */
    const struct member *members;
    size_t member_count;
};

/* The type that a DIE such as DW_TAG_typedef defines. */
const struct type *type_from_die(struct module *module, Dwarf_Die *die);

/* The type of a variable or member, or what a function returns: DW_AT_type, or else void. */
const struct type *type_of_die(struct module *module, Dwarf_Die *die);

/* The complete type of a function's result; NULL if the debug information does not give it, or
 * `function` is NULL. */
const struct type *type_returned(struct evaluator *evaluator, struct module *module,
                                 Dwarf_Die *function);

enum builtin_type {
    BUILTIN_VOID,
    BUILTIN_BOOL,
    BUILTIN_CHAR,
    BUILTIN_SIGNED_CHAR,
    BUILTIN_UNSIGNED_CHAR,
    BUILTIN_SHORT,
    BUILTIN_UNSIGNED_SHORT,
    BUILTIN_INT,
    BUILTIN_UNSIGNED_INT,
    BUILTIN_LONG,
    BUILTIN_UNSIGNED_LONG,
    BUILTIN_LONG_LONG,
    BUILTIN_UNSIGNED_LONG_LONG,
    BUILTIN_INT128,
    BUILTIN_UNSIGNED_INT128,
    BUILTIN_FLOAT,
    BUILTIN_DOUBLE,
    BUILTIN_LONG_DOUBLE,
    BUILTIN_FUNCTION, /* void (), for the program counter and symbols without debug information. */
};

/* C's own types, as the target's architecture has them. */
const struct type *type_builtin(struct evaluator *evaluator, enum builtin_type which);

/* The first of them that has at least `size` bytes, or else the widest. */
const struct type *type_integer(struct evaluator *evaluator, uint64_t size, bool is_signed);

/* Whether it is that one of C's types, behind any typedefs and qualifiers. */
bool type_is_builtin(const struct type *type, enum builtin_type which);

/* Whether C++ takes them for one type, but for qualifiers. Each unit has DIEs of its own. */
bool type_is_same(const struct type *first, const struct type *second);

/* The same with `is_const`, under the same name. */
const struct type *type_as_const(struct evaluator *evaluator, const struct type *type);

/* char, char16_t or wchar_t, by its size. */
const struct type *type_character(struct evaluator *evaluator, uint64_t size);

/* wchar_t, char16_t or char32_t, for a literal's prefix: 'L', 'u' or 'U'. */
const struct type *type_of_prefix(struct evaluator *evaluator, char prefix);

/* One of <stdint.h> or of Rust's primitives, which a program may not describe; or NULL. */
const struct type *type_named(struct evaluator *evaluator, const char *name);

const struct type *type_pointer_to(struct evaluator *evaluator, const struct type *target);

/* TYPE_UNSUPPORTED if its size would overflow. */
const struct type *type_array_of(struct evaluator *evaluator, const struct type *element,
                                 uint64_t count);

/* A struct that holds one of each, without padding, as a Rust tuple. */
const struct type *type_pair_of(struct evaluator *evaluator, const struct type *first,
                                const struct type *second);

/* The definition of a struct or union that its own unit only declares, or an array of that;
 * otherwise `type`. A definition that may be a namesake's is not taken. */
const struct type *type_complete(struct evaluator *evaluator, const struct type *type);

/* The same for a type that is shown unasked. For one of the standard library's, it does not read
 * every library's debug information. */
const struct type *type_complete_cheaply(struct evaluator *evaluator, const struct type *type);

/* The one class of this qualified name, in `module` or else in another; or NULL. */
const struct type *type_class_named(struct evaluator *evaluator, struct module *module,
                                    const char *name);

/* The qualified name behind any typedefs and qualifiers, without "struct". */
const char *type_own_name(const struct type *type);

/* Appends the DIEs of its template's parameters to an array of Dwarf_Die, with packs unfolded. */
void type_list_parameters(Dwarf_Die type, UT_array *parameters);

/* Whether it is a pointer to a member. One to a member function is a struct of two words. */
bool type_is_member_pointer(const struct type *type);

/* Whether its values are one number: from TYPE_BOOL to TYPE_REFERENCE. */
static inline bool type_is_scalar(const struct type *type)
{
    return type->kind >= TYPE_BOOL && type->kind <= TYPE_REFERENCE;
}

static inline bool type_has_members(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

struct member {
    const char *name; /* NULL for an anonymous one. A base class has its type's name. */
    const struct type *type;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 unless it is a bit field. */
    bool is_base;
    bool is_computed; /* Its place is an expression, as a virtual base's is. */
    Dwarf_Die die;
};

/* The base classes and non-static data members of a struct or union. */
const struct member *type_members(const struct type *type, size_t *count);

/* Whether it is Rust's `dyn Trait`, or a struct that ends with one and is not fitted. Its size, and
 * the place of its last member, then depend on a vtable. */
bool type_is_unsized(const struct type *type);

/* What its address in a struct is a multiple of. DWARF gives it only where the source does. */
uint64_t type_alignment(struct evaluator *evaluator, const struct type *type);

/* Whether a struct holds one of several variants, as a Rust enum does. If so, sets the member that
 * selects it, or NULL where there is nothing to select. */
bool type_has_variants(const struct type *type, const struct member **discriminant);

/* The member that such a struct holds for this discriminant, or NULL. */
const struct member *type_variant(const struct type *type, int128_t discriminant);

/* Each of those that it may hold, counted from 0; NULL past the last. */
const struct member *type_variant_at(const struct type *type, size_t index);

/* An array dimension's count or upper bound; false if it has neither. */
bool dimension_bound(Dwarf_Die *dimension, Dwarf_Attribute *bound);

/* How many elements an array's dimension has, from the value of its count or upper bound. */
uint64_t dimension_count(Dwarf_Die *dimension, uint64_t bound);

struct enumerator {
    const char *name;
    int128_t number;
};

const struct enumerator *type_enumerators(const struct type *type, size_t *count);
