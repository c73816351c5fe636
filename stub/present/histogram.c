#include "stub/present/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "dwarf/expr/printed.h"
#include "stub/present/json.h"

enum {
    BAR_WIDTH = 40
};

static unsigned bit_length(uint64_t number)
{
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

/* For any number of 64 bits, signed or not. */
static unsigned histogram_bucket(int128_t number)
{
    return number >= 0 ? HISTOGRAM_ZERO + bit_length((uint64_t)number)
                       : HISTOGRAM_ZERO - 1 - bit_length((uint64_t)(-number - 1));
}

void histogram_add(struct histogram *histogram, const struct value *value)
{
    bool is_sure = !value->undeclared && !value->live;
    value = value_unwrapped(value);
    bool is_number = is_sure && value_is_number(value) &&
                     (value->type->kind != TYPE_FLOAT || !isnan((double)value_float(value)));
    int128_t number = is_number ? value_integer(value) : 0;
    if (is_number && value->type->kind == TYPE_FLOAT && number >= INT64_MIN)
        number -= value_float(value) < (wide_float)number; /* Downwards, not towards 0. */
    if (is_number && number >= (value->type->is_signed ? INT64_MIN : 0) && number <= UINT64_MAX)
        histogram->counts[histogram_bucket(number)]++;
    else
        histogram->unknown++;
}

/* The least number in a bucket, which may be the one past the last. A double holds it exactly. */
static char *bound_text(unsigned bucket)
{
    double bound = bucket == HISTOGRAM_ZERO ? 0
                   : bucket > HISTOGRAM_ZERO
                       ? (double)((uint128_t)1 << (bucket - HISTOGRAM_ZERO - 1))
                       : -(double)((uint128_t)1 << (HISTOGRAM_ZERO - 1 - bucket));
    return xasprintf("%.0f", bound);
}

void histogram_add_text(struct output *output, const struct histogram *histogram, const char *title)
{
    unsigned first = HISTOGRAM_BUCKETS, last = 0;
    uint64_t most = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        first = histogram->counts[i] ? MIN(first, i) : first;
        last = histogram->counts[i] ? i : last;
        most = MAX(most, histogram->counts[i]);
    }
    output_add_styled(output, STYLE_VARIABLE, title);
    buffer_printf(&output->text, "\n%14s %14s %10s\n", "From", "Below", "Count");
    for (unsigned i = first; most && i <= last; i++) {
        AUTO_FREE char *low = bound_text(i);
        AUTO_FREE char *high = bound_text(i + 1);
        buffer_printf(&output->text, "%14s %14s %10" PRIu64, low, high, histogram->counts[i]);
        size_t width = (size_t)(((uint128_t)histogram->counts[i] * BAR_WIDTH + most - 1) / most);
        buffer_add_text(&output->text, width ? "  " : "");
        memset(buffer_extend(&output->text, width), '#', width);
        buffer_add_char(&output->text, '\n');
    }
    if (histogram->unknown)
        buffer_printf(&output->text, "%29s %10" PRIu64 "\n", "unknown", histogram->unknown);
}

void histogram_write_json(struct buffer *out, const struct histogram *histogram)
{
    json_write_open(out, "histogram", '[');
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (!histogram->counts[i])
            continue;
        AUTO_FREE char *low = bound_text(i);
        AUTO_FREE char *high = bound_text(i + 1);
        json_write_open(out, NULL, '{');
        json_write_text(out, "low", low);
        json_write_text(out, "high", high);
        json_write_number(out, "count", histogram->counts[i]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    if (histogram->unknown)
        json_write_number(out, "unknown", histogram->unknown);
}
