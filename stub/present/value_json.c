#include "stub/present/json.h"
#include "stub/present/value.h"
#include "stub/present/value_text.h"

enum {
    INNER_MAX_PARTS = 20000,
    COUNTED_MAX_ELEMENTS = 10000, /* Of a list that does not know its size. */
};

struct writer {
    struct buffer *out;
    /* Each is counted apart, so that it pushes out nothing that matters more: the parts of the
     * value, of its containers, of what is behind a printer, and of summaries. */
    unsigned parts, container_parts, inner_parts, summary_parts;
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

/* Returns whether it is all there. */
static bool write_string(struct writer *writer, const struct value_cursor *cursor)
{
    buffer_truncate(&writer->scratch, 0);
    enum string_end end = value_cursor_text(cursor, RENDER_MAX_STRING, &writer->scratch);
    if (end == STRING_UNKNOWN && writer->scratch.size == 0)
        return true;
    json_write_bytes(writer->out, "string", buffer_text(&writer->scratch), writer->scratch.size);
    return end == STRING_COMPLETE;
}

static void write_summary(struct writer *writer, const struct value_cursor *cursor,
                          struct value_budget budget)
{
    buffer_truncate(&writer->scratch, 0);
    budget.parts = &writer->summary_parts;
    if (text_add_summary(&writer->scratch, cursor, budget))
        json_write_bytes(writer->out, "summary", buffer_text(&writer->scratch),
                         writer->scratch.size);
}

/* Returns whether they are all there. */
static bool write_members(struct writer *writer, struct value_cursor cursor,
                          struct value_budget budget)
{
    json_write_open(writer->out, "members", '[');
    for (const struct value *child; (child = value_cursor_next(&cursor, budget));) {
        write_value(writer, NULL, child, budget);
        if (cursor.child.key) {
            struct value *key = value_copy(cursor.child.key);
            key->name = NULL;
            buffer_truncate(writer->out, writer->out->size - 1);
            write_value(writer, "key", key, budget);
            buffer_add_char(writer->out, '}');
        }
    }
    buffer_add_char(writer->out, ']');
    return cursor.next == cursor.count;
}

static void write_size(struct writer *writer, struct printed *printed)
{
    if (!printed || printed->problem || !printed->has_elements)
        return;
    bool is_whole;
    uint64_t size = printed_count(printed, CHILDREN_ELEMENTS, COUNTED_MAX_ELEMENTS + 1, &is_whole);
    if (is_whole && !printed_breakage(printed))
        json_write_number(writer->out, "size", size);
}

/* What a printer or the dynamic type makes of the value. */
static void write_contents(struct writer *writer, const struct value_cursor *cursor,
                           struct value_budget budget)
{
    const struct value *contents = cursor->value;
    if (budget.parts == &writer->parts)
        budget.parts = &writer->container_parts;
    if (cursor->printer_has_children && cursor->shape != SHAPE_POINTER) {
        json_write_open(writer->out, "contents", '{');
        json_write_text(writer->out, "type", contents->type->name);
        json_write_text(writer->out, "state", state_names[VALUE_OK]);
        json_write_flag(writer->out, "truncated", !write_members(writer, *cursor, budget));
        buffer_add_char(writer->out, '}');
        return;
    }
    if (cursor->printer_has_children)
        contents = value_cursor_target(cursor, budget);
    if (!contents || contents == cursor->opened ||
        (cursor->printed && cursor->printed->kind == PRINTER_TEXT && cursor->is_text))
        return;
    struct value *unnamed = value_copy(contents);
    unnamed->name = cursor->printer_has_children ? contents->name : NULL;
    unnamed->role = ROLE_NONE;
    write_value(writer, "contents", unnamed, budget);
}

/* Returns whether it is all there. */
static bool write_known(struct writer *writer, const struct value_cursor *cursor,
                        struct value_budget budget)
{
    const struct value *value = cursor->opened;
    struct value_cursor raw = value_cursor_raw(value);
    bool is_presented = cursor->printer_has_children || cursor->value != value, is_whole = true;
    write_rendered(writer, "value", render_scalar, value);
    write_rendered(writer, "symbol", render_symbol, value);
    write_summary(writer, cursor, budget);
    if (cursor->is_text && (!cursor->printed || cursor->printed->text))
        is_whole = write_string(writer, cursor);
    write_size(writer, cursor->printed);
    if (raw.shape >= SHAPE_MEMBERS && !value->synthetic) {
        struct value_budget own = budget;
        own.parts = is_presented ? &writer->inner_parts : budget.parts;
        is_whole &= write_members(writer, raw, own);
    }
    if (is_presented)
        write_contents(writer, cursor, budget);
    json_write_text(writer->out, "origin", origin_names[value->origin]);
    return is_whole;
}

/* `live_reads` is the view's count from before the cursor was opened. */
static void write_state(struct writer *writer, struct value_cursor cursor,
                        struct value_budget budget, uint64_t live_reads)
{
    const struct value *value = cursor.opened->state == VALUE_OK ? cursor.opened : cursor.object;
    const struct view *view = value->evaluator->view;
    bool reads_more = cursor.is_text || cursor.printed || cursor.dynamic_type;
    cursor.opened = value;
    json_write_text(writer->out, "dynamic_type", cursor.dynamic_type);
    json_write_text(writer->out, "state", state_names[value->state]);
    if (value->state != VALUE_OK)
        json_write_text(writer->out, "reason", value->reason);
    else
        json_write_flag(writer->out, "truncated", !write_known(writer, &cursor, budget));
    json_write_flag(writer->out, "live",
                    value->live || (reads_more && view->live_reads != live_reads));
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
    uint64_t live_reads = value->evaluator->view->live_reads;
    struct value_cursor cursor = value_cursor_open(value);
    const struct value *target = cursor.printed ? NULL : value_cursor_target(&cursor, budget);
    if (target && value->type->kind == TYPE_REFERENCE) {
        write_state(writer, value_cursor_open(target), budget, live_reads);
        if (!value->is_synthetic)
            write_rendered(writer, "address", render_scalar, value);
    } else {
        write_state(writer, cursor, budget, live_reads);
        if (target)
            write_value(writer, "target", target, budget);
    }
    buffer_add_char(writer->out, '}');
}

void render_value_json(struct buffer *out, const struct value *value)
{
    struct writer writer = { out, SHOWN_MAX_PARTS, SHOWN_MAX_PARTS, INNER_MAX_PARTS,
                             .summary_parts = SHOWN_MAX_PARTS };
    write_value(&writer, NULL, value,
                (struct value_budget){ &value_usual_limits, .parts = &writer.parts });
    buffer_free(&writer.scratch);
}
