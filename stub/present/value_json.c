#include "stub/present/json.h"
#include "stub/present/value.h"
#include "stub/present/value_cursor.h"

struct writer {
    struct buffer *out;
    unsigned container_parts; /* Counted apart, so that they push no member out. */
    struct buffer scratch;
};

static const char *const state_names[] = {
    [VALUE_OK] = "ok",
    [VALUE_OPTIMIZED_OUT] = "optimized-out",
    [VALUE_NOT_SAVED] = "not-saved",
    [VALUE_NO_ENTRY_VALUE] = "no-entry-value",
    [VALUE_UNREADABLE] = "unreadable",
    [VALUE_ERROR] = "error",
};

static const char *const origin_names[] = {
    [ORIGIN_MEMORY] = "memory",
    [ORIGIN_REGISTER] = "register",
    [ORIGIN_CONSTANT] = "constant",
    [ORIGIN_COMPUTED] = "computed",
    [ORIGIN_ENTRY_VALUE] = "entry-value",
    [ORIGIN_RECORDED_ENTRY] = "recorded-entry",
    [ORIGIN_IMPLICIT_POINTER] = "implicit-pointer",
    [ORIGIN_PIECES] = "pieces",
};

static void write_value(struct writer *writer, const char *key, const struct value *value,
                        struct value_budget budget);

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

/* Returns whether they are all there. */
static bool write_members(struct writer *writer, struct value_cursor cursor,
                          struct value_budget budget)
{
    json_write_open(writer->out, "members", '[');
    for (const struct value *child; (child = value_cursor_next(&cursor, budget));)
        write_value(writer, NULL, child, budget);
    buffer_add_char(writer->out, ']');
    return cursor.next == cursor.count;
}

static void write_state(struct writer *writer, struct value_cursor cursor,
                        struct value_budget budget)
{
    const struct value *value = cursor.opened;
    bool live = value->live, truncated = false;
    json_write_text(writer->out, "state", state_names[value->state]);
    if (value->state != VALUE_OK) {
        json_write_text(writer->out, "reason", value->reason);
    } else {
        write_rendered(writer, "value", render_scalar, value);
        write_rendered(writer, "symbol", render_symbol, value);
        if (cursor.is_text)
            live |= write_string(writer, value, &truncated);
        if (cursor.value != value) {
            truncated |= !write_members(writer, value_cursor_raw(value), budget);
            budget.parts = &writer->container_parts;
            write_value(writer, "contents", cursor.value, budget);
        } else if (cursor.shape >= SHAPE_MEMBERS) {
            truncated |= !write_members(writer, cursor, budget);
        }
        json_write_text(writer->out, "origin", origin_names[value->origin]);
    }
    json_write_flag(writer->out, "truncated", truncated);
    json_write_flag(writer->out, "live", live);
}

static void write_value(struct writer *writer, const char *key, const struct value *value,
                        struct value_budget budget)
{
    json_write_open(writer->out, key, '{');
    json_write_text(writer->out, "name", value->name);
    if (value->role != ROLE_NONE)
        json_write_text(writer->out, "role", value->role == ROLE_ARGUMENT ? "argument" : "local");
    json_write_text(writer->out, "type", value->type->name);
    json_write_flag(writer->out, "undeclared", value->undeclared);

    budget.depth++;
    struct value_cursor cursor = value_cursor_open(value);
    const struct value *target =
        cursor.value == value ? value_cursor_target(&cursor, budget) : NULL;
    if (target && value->type->kind == TYPE_REFERENCE) {
        write_state(writer, value_cursor_open(target), budget);
        if (!value->is_synthetic)
            write_rendered(writer, "address", render_scalar, value);
    } else {
        write_state(writer, cursor, budget);
        if (target)
            write_value(writer, "target", target, budget);
    }
    buffer_add_char(writer->out, '}');
}

void render_value_json(struct buffer *out, const struct value *value)
{
    struct writer writer = { .out = out };
    write_value(&writer, NULL, value, (struct value_budget){ .parts = &(unsigned){ 0 } });
    buffer_free(&writer.scratch);
}
