/* Floating-point numbers of any target, on any host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

typedef __int128 int128_t;
typedef unsigned __int128 uint128_t;

/* IEEE binary128, which holds every value of every format below exactly. */
#if __LDBL_MANT_DIG__ == 113
typedef long double wide_float;
#else
typedef __float128 wide_float;
#endif

enum float_format {
    FLOAT_HALF,
    FLOAT_BRAIN, /* bfloat16 */
    FLOAT_SINGLE,
    FLOAT_DOUBLE,
    FLOAT_X87, /* Ten bytes, without the padding that an ABI adds. */
    FLOAT_QUAD,
};

size_t float_size(enum float_format format);

wide_float float_load(enum float_format format, const void *bytes);

/* Rounds to nearest, and writes float_size(format) bytes. */
void float_store(enum float_format format, void *bytes, wide_float number);

/* The nearest number that the format can hold. */
wide_float float_round(enum float_format format, wide_float number);

/* Truncates, and saturates. Unless `is_signed`, the result may need a cast to uint128_t. */
int128_t float_to_integer(wide_float number, bool is_signed);

/* Appends the shortest decimal text that reads back as the same number; or inf, -inf or nan. */
void float_add_text(struct buffer *out, enum float_format format, wide_float number);

/* As strtod. */
wide_float float_parse(const char *text, char **end);
