#include "stub/present/tally.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/expr/printed.h"
#include "stub/present/json.h"
#include "stub/present/value.h"

enum {
    BAR_WIDTH = 40
};

static void add_key_text(struct buffer *out, const struct value *key)
{
    AUTO_BUFFER struct buffer string = { 0 };
    enum string_end end = key->state == VALUE_OK && value_has_text(key)
                              ? value_text(key, RENDER_MAX_STRING, &string)
                              : STRING_UNKNOWN;
    if (end == STRING_UNKNOWN) {
        render_value_text(out, key);
        return;
    }
    buffer_add_char(out, '"');
    for (size_t done = 0, size; done < string.size; done += size) {
        const char *rest = string.data + done;
        if (*rest == '"' || *rest == '\\')
            buffer_add_char(out, '\\');
        size = 1 + strcspn(rest + 1, "\"\\");
        text_add_printable(out, rest, size);
    }
    buffer_add_text(out, end == STRING_COMPLETE ? "\"" : "\"...");
}

static struct tally_row *add_row(struct tally *tally, const char *text,
                                 const struct value *const *keys, size_t key_count)
{
    struct buffer json = { 0 };
    for (size_t i = 0; i < key_count; i++)
        render_value_json(&json, keys[i]);
    struct tally_row *row = NEW(struct tally_row);
    row->text = xstrdup(text);
    row->json = buffer_take(&json);
    HASH_ADD_STR(tally->rows, text, row);
    return row;
}

static struct tally_row *row_of_others(struct tally *tally, const struct value *like)
{
    static const char text[] = "<other values>";
    struct tally_row *row;
    HASH_FIND_STR(tally->rows, text, row);
    const struct value *key = value_unknown(like->evaluator, like->type, VALUE_ERROR,
                                            "there are too many distinct values to count");
    return row ?: add_row(tally, text, &key, 1);
}

struct tally_row *tally_row(struct tally *tally, const struct value *const *keys, size_t key_count)
{
    AUTO_BUFFER struct buffer text = { 0 };
    for (size_t i = 0; i < key_count; i++) {
        buffer_add_text(&text, i ? ", " : "");
        add_key_text(&text, keys[i]);
    }
    struct tally_row *row;
    HASH_FIND_STR(tally->rows, buffer_text(&text), row);
    if (row)
        return row;
    return HASH_COUNT(tally->rows) < TALLY_MAX_ROWS
               ? add_row(tally, buffer_text(&text), keys, key_count)
               : row_of_others(tally, keys[0]);
}

static int compare_rows(const struct tally_row *first, const struct tally_row *second)
{
    return COMPARE(second->count, first->count);
}

void tally_add_text(struct output *output, struct tally *tally, const char *title)
{
    HASH_SORT(tally->rows, compare_rows);
    uint64_t total = 0;
    for (const struct tally_row *row = tally->rows; row; row = row->hh.next)
        total += row->count;
    buffer_printf(&output->text, "%10s %6s  ", "Count", "Share");
    output_add_styled(output, STYLE_VARIABLE, title);
    buffer_add_char(&output->text, '\n');
    for (const struct tally_row *row = tally->rows; row && row->count; row = row->hh.next)
        buffer_printf(&output->text, "%10" PRIu64 " %5.1f%%  %s\n", row->count,
                      100.0 * (double)row->count / (double)total, row->text);
}

void tally_write_json(struct buffer *out, struct tally *tally)
{
    HASH_SORT(tally->rows, compare_rows);
    json_write_open(out, "counts", '[');
    for (const struct tally_row *row = tally->rows; row && row->count; row = row->hh.next) {
        json_write_open(out, NULL, '{');
        json_write_open(out, "keys", '[');
        buffer_printf(out, "%s]", row->json);
        json_write_number(out, "count", row->count);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void free_row(struct tally_row *row)
{
    free(row->text);
    free(row->json);
    free(row);
}

void tally_free(struct tally *tally)
{
    HASH_FREE_ALL(tally->rows, free_row);
}

static unsigned bit_length(uint64_t number)
{
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

unsigned histogram_bucket(int128_t number)
{
    return number >= 0 ? HISTOGRAM_ZERO + bit_length((uint64_t)number)
                       : HISTOGRAM_ZERO - 1 - bit_length((uint64_t)(-number - 1));
}

void histogram_add(struct histogram *histogram, const struct value *value)
{
    bool is_number = value_is_number(value) &&
                     (value->type->kind != TYPE_FLOAT || !isnan((double)value_float(value)));
    int128_t number = is_number ? value_integer(value) : 0;
    if (is_number && number >= INT64_MIN && number <= UINT64_MAX)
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
