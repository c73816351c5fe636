#include <math.h>
#include <stdio.h>

#include "base/floats.h"
#include "tests/unit/unit.h"

static const struct {
    enum float_format format;
    const char *given, *shown;
} texts[] = {
    { FLOAT_SINGLE, "0.1", "0.1" },
    { FLOAT_SINGLE, "16777217", "16777216" },
    { FLOAT_SINGLE, "1e39", "inf" },
    { FLOAT_SINGLE, "1.4e-45", "1e-45" },
    { FLOAT_SINGLE, "1e6", "1000000" },
    { FLOAT_DOUBLE, "0.30000000000000004", "0.30000000000000004" },
    { FLOAT_DOUBLE, "100", "100" },
    { FLOAT_DOUBLE, "1e300", "1e+300" },
    { FLOAT_DOUBLE, "4.9406564584124654e-324", "5e-324" },
    { FLOAT_DOUBLE, "-0", "-0" },
    { FLOAT_DOUBLE, "-inf", "-inf" },
    { FLOAT_DOUBLE, "nan", "nan" },
    { FLOAT_HALF, "65504", "65500" },
    { FLOAT_HALF, "65520", "inf" },
    { FLOAT_BRAIN, "3.14159", "3.14" },
    { FLOAT_X87, "0.1", "0.1" },
    { FLOAT_X87, "3.14159265358979323846", "3.1415926535897932385" },
    { FLOAT_X87, "1e-4950", "1e-4950" },
    { FLOAT_QUAD, "1.000000000000000000000000000001", "1.000000000000000000000000000001" },
};

TEST_EACH(floats, text_is_shortest, COUNT_OF(texts))
{
    AUTO_BUFFER struct buffer text = { 0 };
    enum float_format format = texts[_i].format;
    float_add_text(&text, format, float_round(format, float_parse(texts[_i].given, NULL)));
    ck_assert_str_eq(text.data, texts[_i].shown);
}

TEST(floats, conversions_agree_with_the_processor)
{
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        union {
            uint64_t bits;
            double number;
        } wide = { unit_random(&seed) };
        if (round % 2) /* Near the range of a float, and often at a tie. */
            wide.number = ldexp((double)(wide.bits >> 39), (int)(wide.bits % 300) - 180);
        wide_float loaded = float_load(FLOAT_DOUBLE, &wide);
        if (!isnan(wide.number) && (loaded != (wide_float)wide.number ||
                                    float_round(FLOAT_SINGLE, loaded) != (float)wide.number ||
                                    float_round(FLOAT_X87, loaded) != loaded))
            ck_abort_msg("%a", wide.number);
    }
}

TEST(floats, text_reads_back)
{
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        enum float_format format = (enum float_format)(round % (FLOAT_QUAD + 1));
        uint64_t bits[] = { unit_random(&seed), unit_random(&seed) };
        wide_float number = float_load(format, bits);
        AUTO_BUFFER struct buffer text = { 0 };
        float_add_text(&text, format, number);
        if (!__builtin_isnan(number) && float_round(format, float_parse(text.data, NULL)) != number)
            ck_abort_msg("%s", text.data);
    }
}

TEST(floats, ordinary_numbers_agree_with_printf)
{
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        uint64_t random = unit_random(&seed);
        double number = ldexp(1 + (double)(random >> 12) * 0x1p-52, (int)(random % 42) - 13);
        if (round % 3 == 0)
            number = (double)(random % 10000000) / 1000;
        char expected[32];
        for (int digits = 15; digits == 15 || strtod(expected, NULL) != number; digits++)
            snprintf(expected, sizeof expected, "%.*g", digits, number);
        AUTO_BUFFER struct buffer text = { 0 };
        float_add_text(&text, FLOAT_DOUBLE, number);
        if (strcmp(text.data, expected) != 0)
            ck_abort_msg("%s is not %s", text.data, expected);
    }
}

TEST(floats, integers_saturate)
{
    ck_assert(float_to_integer(-2.9, true) == -2);
    ck_assert(float_to_integer(NAN, true) == 0);
    ck_assert(float_to_integer(1e60, true) == (int128_t)(~(uint128_t)0 >> 1));
    ck_assert((uint128_t)float_to_integer(0x1p127, false) == (uint128_t)1 << 127);
}
