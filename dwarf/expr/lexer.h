/* The tokens of an expression: C's, and the literals of Rust and Fortran. */
#pragma once

#include "base/containers.h"
#include "dwarf/value/language.h"
#include "dwarf/value/type.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_DOLLAR,       /* $name */
    TOKEN_QUOTED,       /* 'file.c' or 'ns::name' */
    TOKEN_FIELD_NUMBER, /* The 0 of tuple.0 */
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_STRING,
    TOKEN_PUNCTUATOR,
};

struct token {
    enum token_kind kind;
    size_t position;
    const char *text; /* As typed; for a string or a quoted name, the bytes that it stands for. */
    size_t size;

    /* Literals. */
    const struct type *type;
    const void
        *units; /* Of a string, as the program would hold them. A wide one's `text` is UTF-8. */
    bool is_untyped; /* It has no suffix, so only C would hold it to `type`. */
    int128_t integer;
    wide_float real;
};

/* Appends the tokens of `text` to `tokens`, ending with TOKEN_END. Their text and types belong to
 * `arena`. */
MUST_USE struct error *expr_tokenize(struct evaluator *arena, enum language language,
                                     const char *text, UT_array *tokens);

/* An error whose `address` is `position`. */
MUST_USE struct error *expr_error_at(size_t position, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
