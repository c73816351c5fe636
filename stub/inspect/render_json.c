#include "base/text.h"
#include "stub/inspect/render_scalar.h"

struct writer {
    struct render_budget budget;
    struct buffer raw, clean; /* Scratch space. */
};

static json_t *value_object(struct writer *writer, const struct value *value);

/* For text that is known to be ASCII. */
static void set_word(json_t *object, const char *key, const char *word)
{
    json_object_set_new_nocheck(object, key, json_string_nocheck(word));
}

static void set_bytes(struct writer *writer, json_t *object, const char *key, const char *bytes,
                      size_t size)
{
    buffer_truncate(&writer->clean, 0);
    text_add_utf8(&writer->clean, bytes, size);
    json_object_set_new_nocheck(object, key,
                                json_stringn_nocheck(buffer_text(&writer->clean), writer->clean.size));
}

static void set_text(struct writer *writer, json_t *object, const char *key, const char *text)
{
    if (text)
        set_bytes(writer, object, key, text, strlen(text));
}

static void set_rendered(struct writer *writer, json_t *object, const char *key,
                         bool (*render)(struct buffer *, const struct value *),
                         const struct value *value)
{
    buffer_truncate(&writer->raw, 0);
    if (render(&writer->raw, value))
        set_text(writer, object, key, writer->raw.data);
}

static void set_true(json_t *object, const char *key)
{
    json_object_set_new_nocheck(object, key, json_true());
}

static void add_string(struct writer *writer, json_t *object, const struct value *value)
{
    const struct view *view = value->evaluator->view;
    uint64_t live_reads = view->live_reads;
    buffer_truncate(&writer->raw, 0);
    enum string_end end = value_string(value, RENDER_MAX_STRING, &writer->raw);
    if (end == STRING_UNKNOWN && writer->raw.size == 0)
        return;
    set_bytes(writer, object, "string", buffer_text(&writer->raw), writer->raw.size);
    if (end != STRING_COMPLETE)
        set_true(object, "truncated");
    if (view->live_reads != live_reads)
        set_true(object, "live");
}

static void add_members(struct writer *writer, json_t *object, const struct value *value)
{
    json_t *members = json_array();
    uint64_t count = value_part_count(value);
    uint64_t index = 0;
    for (; index < count && render_may_show(&writer->budget, value, index); index++)
        json_array_append_new(members, value_object(writer, value_part(value, index)));
    json_object_set_new_nocheck(object, "members", members);
    if (index < count)
        set_true(object, "truncated");
}

static void add_contents(struct writer *writer, json_t *object, const struct value *value)
{
    set_word(object, "state", value_state_name(value->state));
    if (value->state != VALUE_OK) {
        set_text(writer, object, "reason", value->reason);
    } else {
        set_rendered(writer, object, "value", render_scalar, value);
        set_rendered(writer, object, "symbol", render_symbol, value);
        if (value_is_string(value))
            add_string(writer, object, value);
        if (render_has_parts(value->type))
            add_members(writer, object, value);
        set_word(object, "origin", value_origin_name(value->origin));
    }
    if (value->live)
        set_true(object, "live");
}

static json_t *value_object(struct writer *writer, const struct value *value)
{
    json_t *object = json_object();
    set_text(writer, object, "name", value->name);
    if (value->role != ROLE_NONE)
        set_word(object, "role", value->role == ROLE_ARGUMENT ? "argument" : "local");
    set_text(writer, object, "type", value->type->name);

    writer->budget.depth++;
    const struct value *target =
        writer->budget.depth <= RENDER_MAX_DEPTH ? render_target(value) : NULL;
    if (target && value->type->kind == TYPE_REFERENCE) {
        add_contents(writer, object, target);
        if (!value->is_synthetic)
            set_rendered(writer, object, "address", render_scalar, value);
    } else {
        add_contents(writer, object, value);
        if (target)
            json_object_set_new_nocheck(object, "target", value_object(writer, target));
    }
    writer->budget.depth--;
    return object;
}

json_t *render_value_json(const struct value *value)
{
    struct writer writer = { 0 };
    json_t *object = value_object(&writer, value);
    buffer_free(&writer.raw);
    buffer_free(&writer.clean);
    return object;
}
