/* What an object really is, by its table of virtual functions, and what a pointer to a member
 * names. Where the table could be that of two types, it tells nothing. */
#pragma once

#include "dwarf/value/value.h"

struct dynamic {
    const char *name;           /* NULL unless it is known to differ from the static type. */
    const struct value *object; /* The whole of it; NULL where its class is not described. */
    uint64_t address;           /* Of the whole of a C++ object. */
};

/* For a C++ or Fortran object; or for a pointer to a C++ one, which gets only the address, and a
 * name such as "Circle *". */
struct dynamic value_dynamic(const struct value *value);

/* Whether its objects have such a table, or too little of it is described to rule that out. */
bool type_may_be_polymorphic(struct evaluator *evaluator, const struct type *type);

/* Where a Rust pointer has a `pointer` to a `dyn Trait`, or to a struct that ends with one, and a
 * `vtable`: the type that it points to, or else NULL; and the whole object, in which the
 * `dyn Trait` has its real type and place. */
const struct type *type_trait_object(const struct type *wide_pointer);
const struct value *value_trait_object(const struct value *wide_pointer);

/* Fortran's `class(t)`, and value_dynamic for it. The object is an unknown value where there is
 * none, or nothing is known of a `class(*)`. */
bool type_is_fortran_class(const struct type *type);
struct dynamic value_fortran_class(const struct value *class);

/* Such as "&Point::y" or "nullptr", for a known value of type_is_member_pointer; NULL if it names
 * nothing. */
const char *value_member_pointer_name(const struct value *pointer);
