#include "stub/present/tally.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "stub/present/json.h"
#include "stub/present/value.h"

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
        render_value_key(&text, keys[i]);
        buffer_add_text(&text, tally->marks_live && keys[i]->live ? " [live]" : "");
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
