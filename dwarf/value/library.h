/* The strings, vectors and smart pointers of libstdc++ and of Rust, seen as the arrays and pointers
 * that they stand for. Each is known by its name and by the members that it must have. */
#pragma once

#include "dwarf/value/value.h"

/* The array or the pointer; NULL for a value of any other type. Where it is not known, or the
 * members contradict each other, it is unknown but still has the type of its elements. */
const struct value *library_contents(const struct value *value);

/* Whether it is a string, whose contents are characters without a closing NUL. */
bool library_is_string(const struct value *value);

/* A digest of the first elements of the strings and vectors that it is, or has as members. */
unsigned library_digest(const struct value *value);
