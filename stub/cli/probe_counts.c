/* --count-by and --histogram, in place of a line for each hit. */
#include "stub/cli/probe.h"
#include "stub/present/json.h"

bool probe_is_counted(const struct at_option *at)
{
    return utarray_len(&at->keys) || at->histogram_text;
}

void probe_count(struct at_option *at, const struct collected *collected)
{
    size_t key_count = utarray_len(&at->keys);
    const struct value *const *values =
        collected->values + collected->value_count - utarray_len(&at->probe.texts.prints);
    at->tally.marks_live = true;
    if (key_count)
        tally_row(&at->tally, values, key_count)->count++;
    if (at->histogram_text)
        histogram_add(&at->histogram, values[key_count]);
}

static void add_json(struct buffer *out, struct at_option *at)
{
    json_write_document(out);
    json_write_text(out, "at", at->probe.where.text);
    if (utarray_len(&at->keys))
        tally_write_json(out, &at->tally);
    if (at->histogram_text)
        histogram_write_json(out, &at->histogram);
    buffer_add_text(out, "}\n");
}

static void add_text(struct output *output, struct at_option *at)
{
    output_add_styled(output, STYLE_FUNCTION, at->probe.where.text);
    buffer_add_text(&output->text, ":\n");
    AUTO_BUFFER struct buffer title = { 0 };
    ARRAY_EACH(const char *, key, &at->keys)
        buffer_printf(&title, "%s%s", title.size ? ", " : "", *key);
    if (utarray_len(&at->keys))
        tally_add_text(output, &at->tally, buffer_text(&title));
    if (at->histogram_text)
        histogram_add_text(output, &at->histogram, at->histogram_text);
}

void probe_report_counts(struct output *output, struct at_option *ats)
{
    for (struct at_option *at = ats; at; at = at->next) {
        if (probe_is_counted(at) && output->json)
            add_json(&output->text, at);
        else if (probe_is_counted(at))
            add_text(output, at);
    }
}
