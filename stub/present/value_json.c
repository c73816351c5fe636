#include "stub/present/json.h"
#include "stub/present/scalar.h"

struct writer {
    struct buffer *out;
    struct render_budget budget;
    unsigned container_parts; /* Counted apart, so that they push no member out. */
    bool is_in_container;
    struct buffer scratch;
};

static const char *state_name(enum value_state state)
{
    static const char *const names[] = {
        [VALUE_OK] = "ok",
        [VALUE_OPTIMIZED_OUT] = "optimized-out",
        [VALUE_NOT_SAVED] = "not-saved",
        [VALUE_NO_ENTRY_VALUE] = "no-entry-value",
        [VALUE_UNREADABLE] = "unreadable",
        [VALUE_ERROR] = "error",
    };
    return names[state];
}

static const char *origin_name(enum value_origin origin)
{
    static const char *const names[] = {
        [ORIGIN_MEMORY] = "memory",
        [ORIGIN_REGISTER] = "register",
        [ORIGIN_CONSTANT] = "constant",
        [ORIGIN_COMPUTED] = "computed",
        [ORIGIN_ENTRY_VALUE] = "entry-value",
        [ORIGIN_RECORDED_ENTRY] = "recorded-entry",
        [ORIGIN_IMPLICIT_POINTER] = "implicit-pointer",
        [ORIGIN_PIECES] = "pieces",
    };
    return names[origin];
}

static void write_value(struct writer *writer, const char *key, const struct value *value);

static void write_rendered(struct writer *writer, const char *key,
                           bool (*render)(struct buffer *, const struct value *),
                           const struct value *value)
{
    buffer_truncate(&writer->scratch, 0);
    if (render(&writer->scratch, value))
        json_write_text(writer->out, key, writer->scratch.data);
}

/* Returns whether it read live memory. */
static bool write_string(struct writer *writer, const struct value *value, bool *truncated)
{
    const struct view *view = value->evaluator->view;
    uint64_t live_reads = view->live_reads;
    buffer_truncate(&writer->scratch, 0);
    enum string_end end = value_string(value, RENDER_MAX_STRING, &writer->scratch);
    if (end == STRING_UNKNOWN && writer->scratch.size == 0)
        return false;
    json_write_bytes(writer->out, "string", buffer_text(&writer->scratch), writer->scratch.size);
    *truncated |= end != STRING_COMPLETE;
    return view->live_reads != live_reads;
}

static void write_members(struct writer *writer, const struct value *value, bool *truncated)
{
    uint64_t count = value_part_count(value);
    uint64_t index = 0;
    json_write_open(writer->out, "members", '[');
    for (; index < count && render_may_show(&writer->budget, value, index); index++)
        write_value(writer, NULL, value_part(value, index));
    buffer_add_char(writer->out, ']');
    *truncated |= index < count;
}

static void write_container(struct writer *writer, const struct value *contents)
{
    if (writer->is_in_container) {
        write_value(writer, "contents", contents);
        return;
    }
    unsigned parts = writer->budget.parts;
    writer->budget.parts = writer->container_parts;
    writer->is_in_container = true;
    write_value(writer, "contents", contents);
    writer->is_in_container = false;
    writer->container_parts = writer->budget.parts;
    writer->budget.parts = parts;
}

static void write_state(struct writer *writer, const struct value *value)
{
    bool live = value->live, truncated = false;
    json_write_text(writer->out, "state", state_name(value->state));
    if (value->state != VALUE_OK) {
        json_write_text(writer->out, "reason", value->reason);
    } else {
        write_rendered(writer, "value", render_scalar, value);
        write_rendered(writer, "symbol", render_symbol, value);
        if (value_is_string(value))
            live |= write_string(writer, value, &truncated);
        if (render_has_parts(value->type))
            write_members(writer, value, &truncated);
        const struct value *contents = render_contents(value);
        if (contents)
            write_container(writer, contents);
        json_write_text(writer->out, "origin", origin_name(value->origin));
    }
    json_write_flag(writer->out, "truncated", truncated);
    json_write_flag(writer->out, "live", live);
}

static void write_value(struct writer *writer, const char *key, const struct value *value)
{
    json_write_open(writer->out, key, '{');
    json_write_text(writer->out, "name", value->name);
    if (value->role != ROLE_NONE)
        json_write_text(writer->out, "role", value->role == ROLE_ARGUMENT ? "argument" : "local");
    json_write_text(writer->out, "type", value->type->name);

    writer->budget.depth++;
    const struct value *target =
        writer->budget.depth <= RENDER_MAX_DEPTH ? render_target(value) : NULL;
    if (target && value->type->kind == TYPE_REFERENCE) {
        write_state(writer, target);
        if (!value->is_synthetic)
            write_rendered(writer, "address", render_scalar, value);
    } else {
        write_state(writer, value);
        if (target)
            write_value(writer, "target", target);
    }
    writer->budget.depth--;
    buffer_add_char(writer->out, '}');
}

void render_value_json(struct buffer *out, const struct value *value)
{
    struct writer writer = { .out = out };
    write_value(&writer, NULL, value);
    buffer_free(&writer.scratch);
}
