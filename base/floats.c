#include "base/floats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* glibc has these for every compiler, but declares them only for gcc. */
#if !__HAVE_FLOAT128
int strfromf128(char *text, size_t size, const char *format, wide_float number);
wide_float strtof128(const char *text, char **end);
#endif

enum {
    WIDE_FRACTION_BITS = 112,
    WIDE_BIAS = 16383,
    WIDE_TOP_EXPONENT = 0x7fff,
    MAX_PLAIN_DIGITS = 9,
};

static const struct layout {
    uint8_t size;
    uint8_t exponent_bits, fraction_bits;
    bool stores_leading_bit;
    uint8_t safe_digits; /* Any decimal this short survives a trip through a normal number. */
    uint8_t enough_digits;
} layouts[] = {
    [FLOAT_HALF] = { 2, 5, 10, false, 3, 5 },   [FLOAT_BRAIN] = { 2, 8, 7, false, 2, 4 },
    [FLOAT_SINGLE] = { 4, 8, 23, false, 6, 9 }, [FLOAT_DOUBLE] = { 8, 11, 52, false, 15, 17 },
    [FLOAT_X87] = { 10, 15, 63, true, 18, 21 }, [FLOAT_QUAD] = { 16, 15, 112, false, 33, 36 },
};

/* A number's fields, with the leading bit implied. */
struct fields {
    bool negative;
    int exponent; /* Biased. */
    uint128_t fraction;
};

static uint128_t bit(int index)
{
    return (uint128_t)1 << index;
}

static int top_exponent(const struct layout *layout)
{
    return (1 << layout->exponent_bits) - 1;
}

static struct fields unpack(const struct layout *layout, const void *bytes)
{
    uint128_t bits = 0;
    memcpy(&bits, bytes, layout->size);
    int exponent_at = layout->fraction_bits + layout->stores_leading_bit;
    struct fields fields = {
        .negative = bits >> (8 * layout->size - 1),
        .exponent = (int)(bits >> exponent_at) & top_exponent(layout),
        .fraction = bits & (bit(layout->fraction_bits) - 1),
    };
    if (layout->stores_leading_bit) {
        bool leading = bits & bit(layout->fraction_bits);
        if (leading && fields.exponent == 0)
            fields.exponent = 1;
        else if (!leading && fields.exponent != 0) /* The x87 refuses these, as it does a NaN. */
            fields = (struct fields){ fields.negative, top_exponent(layout), 1 };
    }
    return fields;
}

static void pack(const struct layout *layout, struct fields fields, void *bytes)
{
    uint128_t bits = fields.fraction;
    if (layout->stores_leading_bit && fields.exponent != 0)
        bits |= bit(layout->fraction_bits);
    bits |= (uint128_t)fields.exponent << (layout->fraction_bits + layout->stores_leading_bit);
    bits |= (uint128_t)fields.negative << (8 * layout->size - 1);
    memcpy(bytes, &bits, layout->size);
}

size_t float_size(enum float_format format)
{
    return layouts[format].size;
}

wide_float float_load(enum float_format format, const void *bytes)
{
    const struct layout *layout = &layouts[format];
    struct fields fields = unpack(layout, bytes);
    int rebias = WIDE_BIAS - top_exponent(layout) / 2;
    fields.fraction <<= WIDE_FRACTION_BITS - layout->fraction_bits;
    if (fields.exponent == top_exponent(layout)) {
        fields.exponent = WIDE_TOP_EXPONENT;
    } else if (fields.exponent != 0) {
        fields.exponent += rebias;
    } else if (fields.fraction != 0 && rebias != 0) {
        for (fields.exponent = rebias + 1; fields.fraction < bit(WIDE_FRACTION_BITS);
             fields.exponent--)
            fields.fraction <<= 1;
        fields.fraction -= bit(WIDE_FRACTION_BITS);
    }
    wide_float number;
    pack(&layouts[FLOAT_QUAD], fields, &number);
    return number;
}

/* Ties go to the even number. */
static uint128_t shift_rounding(uint128_t number, int shift)
{
    if (shift == 0)
        return number;
    if (shift > WIDE_FRACTION_BITS + 2)
        return 0;
    return (number + bit(shift - 1) - 1 + (number >> shift & 1)) >> shift;
}

static struct fields narrow(const struct layout *layout, struct fields wide)
{
    struct fields special = { wide.negative, top_exponent(layout), 0 };
    if (wide.exponent == WIDE_TOP_EXPONENT) {
        special.fraction = wide.fraction ? bit(layout->fraction_bits - 1) : 0;
        return special;
    }
    uint128_t significand = wide.fraction | (wide.exponent ? bit(WIDE_FRACTION_BITS) : 0);
    int exponent = MAX(wide.exponent, 1) - WIDE_BIAS + top_exponent(layout) / 2;
    int shift = WIDE_FRACTION_BITS - layout->fraction_bits + MAX(1 - exponent, 0);
    significand = shift_rounding(significand, shift);
    /* The leading bit, and a carry out of it, add themselves to the exponent. */
    exponent = MAX(exponent, 1) - 1 + (int)(significand >> layout->fraction_bits);
    if (exponent >= top_exponent(layout))
        return special;
    return (struct fields){ wide.negative, exponent,
                            significand & (bit(layout->fraction_bits) - 1) };
}

void float_store(enum float_format format, void *bytes, wide_float number)
{
    const struct layout *layout = &layouts[format];
    pack(layout, narrow(layout, unpack(&layouts[FLOAT_QUAD], &number)), bytes);
}

wide_float float_round(enum float_format format, wide_float number)
{
    uint8_t bytes[sizeof number];
    float_store(format, bytes, number);
    return float_load(format, bytes);
}

int128_t float_to_integer(wide_float number, bool is_signed)
{
    const uint128_t sign = bit(127);
    if (__builtin_isnan(number))
        return 0;
    if (number <= -(wide_float)sign)
        return (int128_t)sign;
    if (number < (wide_float)sign)
        return (int128_t)number;
    if (is_signed)
        return (int128_t)(sign - 1);
    return number < 2 * (wide_float)sign ? (int128_t)(uint128_t)number : -1;
}

/* %g would write 1e+06 where it is short of digits; people and gdb write 1000000. */
static void add_without_small_exponent(struct buffer *out, const char *text)
{
    const char *mark = strstr(text, "e+");
    long exponent = mark ? strtol(mark + 1, NULL, 10) : 0;
    if (!mark || exponent >= MAX_PLAIN_DIGITS) {
        buffer_add_text(out, text);
        return;
    }
    size_t length = out->size + (text[0] == '-') + 1 + (size_t)exponent;
    for (; text < mark; text++) {
        if (*text != '.')
            buffer_add_char(out, *text);
    }
    while (out->size < length)
        buffer_add_char(out, '0');
}

/* Writes digits after the point until no other number of the format is as near to them. `rest` is
 * the fraction, in units of 2 to the -`scale`, and the neighbours' halfway points are `below` and
 * `above` away from it. */
static void add_fraction(struct buffer *out, uint128_t rest, int scale, uint128_t below,
                         uint128_t above)
{
    for (bool is_last = false; !is_last;) {
        rest *= 10;
        below *= 10;
        above *= 10;
        int digit = (int)(rest >> scale);
        rest &= bit(scale) - 1;
        bool may_round_down = rest < below;
        bool may_round_up = rest + above > bit(scale);
        bool is_nearer_up = rest + (unsigned)digit % 2 > bit(scale - 1);
        buffer_add_char(out,
                        (char)('0' + digit + (may_round_up && (!may_round_down || is_nearer_up))));
        is_last = may_round_down || may_round_up;
    }
}

/* The usual case, ten times quicker than through the C library: a number that needs no exponent,
 * and whose arithmetic fits in 128 bits. */
static bool add_ordinary(struct buffer *out, const struct layout *layout, struct fields fields)
{
    int exponent = fields.exponent - top_exponent(layout) / 2;
    if (layout->fraction_bits > 64 || exponent < -13 || exponent > 28 ||
        exponent >= layout->fraction_bits)
        return false;
    int scale = layout->fraction_bits - exponent + 2;
    uint128_t scaled = (bit(layout->fraction_bits) | fields.fraction) << 2;
    uint128_t rest = scaled & (bit(scale) - 1);
    buffer_add_text(out, fields.negative ? "-" : "");
    buffer_add_decimal(out, (uint64_t)(scaled >> scale), 0);
    if (rest != 0) {
        buffer_add_char(out, '.');
        add_fraction(out, rest, scale, fields.fraction == 0 ? 1 : 2, 2);
    }
    return true;
}

void float_add_text(struct buffer *out, enum float_format format, wide_float number)
{
    const struct layout *layout = &layouts[format];
    struct fields fields = narrow(layout, unpack(&layouts[FLOAT_QUAD], &number));
    if (fields.exponent == top_exponent(layout)) {
        buffer_add_text(out, fields.fraction ? "nan" : fields.negative ? "-inf" : "inf");
        return;
    }
    if (add_ordinary(out, layout, fields))
        return;
    char text[64];
    bool is_subnormal = fields.exponent == 0;
    for (int digits = is_subnormal ? 1 : layout->safe_digits;; digits++) {
        char pattern[16];
        snprintf(pattern, sizeof pattern, "%%.%dg", digits);
        strfromf128(text, sizeof text, pattern, number);
        if (digits >= layout->enough_digits ||
            float_round(format, float_parse(text, NULL)) == number)
            break;
    }
    add_without_small_exponent(out, text);
}

wide_float float_parse(const char *text, char **end)
{
    return strtof128(text, end);
}
