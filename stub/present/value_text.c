#include "stub/present/value_text.h"

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/value/dynamic.h"
#include "stub/present/value.h"

enum {
    WHOLE_MAX_PARTS = 1000000,
    WHOLE_MAX_STRING = 16 << 20,
};

void text_add_phrase(struct buffer *out, const struct value_cursor *cursor,
                     const struct phrase *phrase, struct value_budget budget)
{
    for (; phrase; phrase = phrase->next) {
        if (phrase->text) {
            buffer_add_text(out, phrase->text);
            continue;
        }
        const struct value *value = value_cursor_inherit(cursor, phrase->value);
        struct value_cursor inner = value_cursor_open(value);
        struct value_budget deeper = budget;
        deeper.depth++;
        if (phrase->is_bare && text_add_bare(out, &inner, budget.limits))
            continue;
        if (!value_budget_take(budget))
            buffer_add_text(out, "...");
        else if (!text_add_summary(out, &inner, deeper))
            text_add_value(out, value, budget);
    }
}

bool text_add_summary(struct buffer *out, const struct value_cursor *cursor,
                      struct value_budget budget)
{
    const struct printed *printed = cursor->printed;
    if (printed && printed->summary && !printed->problem) {
        text_add_phrase(out, cursor, printed->summary, budget);
        return true;
    }
    const struct value *value = cursor->value;
    bool names_member = type_is_member_pointer(value->type) && value->state == VALUE_OK &&
                        !value_is_shown_raw(value);
    const char *name = names_member ? value_member_pointer_name(value) : NULL;
    buffer_add_text(out, name ?: "");
    return name;
}

/* Other than a string, and not empty. */
static bool is_collection(const struct value_cursor *cursor)
{
    return cursor->shape == SHAPE_ELEMENTS && cursor->count && !cursor->is_text;
}

/* Beside a summary only a collection's children are shown unasked, and not if it has shown one. */
static bool has_more_than_summary(const struct value_cursor *cursor)
{
    if (!is_collection(cursor))
        return false;
    for (const struct phrase *link = cursor->printed->summary; link; link = link->next) {
        struct value_cursor shown =
            link->value ? value_cursor_open(link->value) : (struct value_cursor){ 0 };
        if (is_collection(&shown) && !(shown.printed && shown.printed->summary))
            return false;
    }
    return true;
}

/* Whether it is empty, or holds what is, with no words of its own to tell that from being empty. */
static bool reads_as_empty(const struct value *value)
{
    for (unsigned depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
        const struct printed *printed = value_cursor_open(value).printed;
        if (!printed || printed->problem || !printed->is_holder)
            return false;
        if (!printed->held || printed->summary)
            return !printed->held;
        value = printed->held;
    }
    return false;
}

/* A pointer or reference of the same type; itself for the address 0. */
static const struct value *moved(const struct value *pointer, uint64_t address)
{
    return address ? value_from_integer(pointer->evaluator, pointer->type, address) : pointer;
}

/* An optional that holds an empty one is "{nullopt}". */
static void add_target(struct buffer *out, const struct value_cursor *cursor,
                       const struct value *target, struct value_budget budget)
{
    if (!cursor->printer_has_children) {
        bool is_plain = !target || cursor->value->is_synthetic || value_is_shown_raw(target);
        buffer_add_char(out, '@');
        render_scalar(out, moved(cursor->value, is_plain ? 0 : value_dynamic(target).address));
        buffer_add_text(out, ": ");
    }
    if (!target) {
        buffer_add_text(out, cursor->count ? "..." : "{}");
        return;
    }
    bool has_braces =
        cursor->printer_has_children && cursor->printed->is_optional && reads_as_empty(target);
    buffer_add_text(out, has_braces ? "{" : "");
    text_add_value(out, target, budget);
    buffer_add_text(out, has_braces ? "}" : "");
}

/* It reads as a cast, so the address after it must be that of the whole object. A smart pointer's
 * summary says that itself where it shows the pointer. */
static void add_dynamic_type(struct buffer *out, struct value_cursor *cursor)
{
    if (!cursor->dynamic_type || cursor->opened->type->is_rust ||
        (cursor->whole_address && cursor->printed && cursor->printed->summary))
        return;
    buffer_printf(out, "(%s) ", cursor->dynamic_type);
    cursor->value = moved(cursor->value, cursor->whole_address);
}

void text_add_value(struct buffer *out, const struct value *value, struct value_budget budget)
{
    budget.depth++;
    struct value_cursor cursor = value_cursor_open(value);
    add_dynamic_type(out, &cursor);
    if (text_add_summary(out, &cursor, budget)) {
        if (has_more_than_summary(&cursor)) {
            buffer_add_char(out, ' ');
            text_add_children(out, &cursor, budget);
        }
        return;
    }
    const struct value *target = value_cursor_target(&cursor, budget);
    if ((target && cursor.value->type->kind == TYPE_REFERENCE) ||
        (cursor.shape == SHAPE_POINTER && cursor.printer_has_children)) {
        add_target(out, &cursor, target, budget);
    } else if (!text_add_leaf(out, &cursor, budget.limits)) {
        text_add_children(out, &cursor, budget);
    } else if (target && !value_is_string(cursor.value)) {
        buffer_add_text(out, " -> ");
        text_add_value(out, target, budget);
    }
}

static void add_key(struct buffer *out, const struct value *key, struct value_budget budget)
{
    AUTO_BUFFER struct buffer text = { 0 };
    enum string_end end =
        key->state == VALUE_OK ? value_text(key, budget.limits->characters, &text) : STRING_UNKNOWN;
    struct value_cursor whole = value_cursor_raw(key);
    if (end == STRING_UNKNOWN)
        text_add_value(out, value_cursor_inherit(&whole, value_referent(key)), budget);
    else
        text_add_quoted(out, &text, end, key->type->is_rust);
}

static void render(struct buffer *out, const struct value *value, __typeof__(text_add_value) *add,
                   const struct value_limits *limits, unsigned parts)
{
    size_t plain = out->size;
    if (value->undeclared)
        buffer_add_text(out, "<not declared yet> ");
    add(out, value, (struct value_budget){ limits, .parts = &parts });
    while (plain < out->size && out->data[plain] >= ' ' && out->data[plain] <= '~')
        plain++;
    if (plain < out->size) {
        size_t size = out->size - plain;
        AUTO_FREE char *raw = xmemdup(out->data + plain, size, size);
        buffer_truncate(out, plain);
        text_add_printable(out, raw, size);
    }
}

void render_value_text(struct buffer *out, const struct value *value)
{
    render(out, value, text_add_value, &value_usual_limits, SHOWN_MAX_PARTS);
}

void render_value_whole(struct buffer *out, const struct value *value)
{
    static const struct value_limits limits = { WHOLE_MAX_PARTS, WHOLE_MAX_STRING };
    render(out, value, text_add_value, &limits, WHOLE_MAX_PARTS);
}

void render_value_key(struct buffer *out, const struct value *value)
{
    struct value_limits limits = { value_usual_limits.elements, RENDER_MAX_STRING };
    render(out, value, add_key, &limits, SHOWN_MAX_PARTS);
}
