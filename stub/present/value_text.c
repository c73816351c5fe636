#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/present/value.h"
#include "stub/present/value_cursor.h"

enum {
    TEXT_MAX_STRING = 200,
    TEXT_MAX_ARRAY = 1 << 16, /* Of characters, searched for the last that is not a NUL. */
};

/* Writes raw text, which is made printable at the end. */
static void print_value(struct buffer *out, const struct value *value, struct value_budget budget);

static void print_unknown(struct buffer *out, const struct value *value)
{
    if (value->state == VALUE_OPTIMIZED_OUT)
        buffer_add_text(out, "<optimized out>");
    else if (is_withheld(value->state, value->reason))
        buffer_printf(out, "<not saved: %s>", value->reason);
    else if (value->state == VALUE_NOT_SAVED)
        buffer_add_text(out, "<not saved>");
    else if (value->state == VALUE_NO_ENTRY_VALUE)
        buffer_add_text(out, "<no entry value>");
    else
        buffer_printf(out, "<error: %s>", value->reason);
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

/* Bytes past ASCII are left for text_add_printable, which knows UTF-8. */
static void print_escaped(struct buffer *out, uint8_t byte, char quote)
{
    static const char controls[] = "\a\b\t\n\v\f\r";
    const char *control = byte > 0 && byte < ' ' ? strchr(controls, byte) : NULL;
    if (control)
        buffer_printf(out, "\\%c", "abtnvfr"[control - controls]);
    else if (byte == '\\' || byte == (uint8_t)quote)
        buffer_printf(out, "\\%c", byte);
    else if (is_plain(byte) || (byte >= 0x80 && quote == '"'))
        buffer_add_char(out, (char)byte);
    else
        buffer_printf(out, "\\%03o", byte);
}

static void print_string(struct buffer *out, const struct buffer *text, enum string_end end)
{
    buffer_add_char(out, '"');
    for (size_t i = 0; i < text->size; i++)
        print_escaped(out, (uint8_t)text->data[i], '"');
    buffer_add_text(out, end == STRING_COMPLETE ? "\"" : "\"...");
}

static void print_pointed_string(struct buffer *out, const struct value *pointer)
{
    if (value_is_number(pointer) && value_integer(pointer) == 0)
        return;
    AUTO_BUFFER struct buffer text = { 0 };
    enum string_end end = value_string(pointer, TEXT_MAX_STRING, &text);
    buffer_add_char(out, ' ');
    if (end == STRING_UNKNOWN && text.size == 0)
        print_unknown(out, value_dereference(pointer));
    else
        print_string(out, &text, end);
}

/* An array of characters may hold bytes after a NUL, so all but the NULs that end it are shown.
 * False if some of it is unknown. */
static bool print_held_string(struct buffer *out, const struct value *value)
{
    AUTO_BUFFER struct buffer text = { 0 };
    enum string_end end = STRING_COMPLETE;
    if (value->type->kind == TYPE_ARRAY) {
        size_t size = MIN(value->type->count, TEXT_MAX_ARRAY);
        if (value_read(value, 0, buffer_extend(&text, size), size) < size)
            return false;
        while (size > 0 && text.data[size - 1] == '\0')
            size--;
        if (size > TEXT_MAX_STRING || value->type->count > TEXT_MAX_ARRAY)
            end = STRING_TOO_LONG;
        buffer_truncate(&text, MIN(size, TEXT_MAX_STRING));
    } else {
        end = value_string(value, TEXT_MAX_STRING, &text);
    }
    if (end != STRING_UNKNOWN)
        print_string(out, &text, end);
    return end != STRING_UNKNOWN;
}

/* As "(READ | WRITE)", for an enum of single bits whose value is not one of them. */
static bool print_flags(struct buffer *out, const struct value *value)
{
    size_t count;
    const struct enumerator *flags = type_enumerators(value->type, &count);
    int128_t number = value_integer(value);
    int128_t rest = number;
    for (size_t i = 0; i < count; i++) {
        int128_t flag = flags[i].number;
        if (flag < 0 || (flag & (flag - 1)) != 0 || flag == number)
            return false;
        rest &= ~flag;
    }
    if (rest != 0 || number == 0)
        return false;
    const char *separator = "(";
    for (size_t i = 0; i < count; i++) {
        if (number & flags[i].number) {
            buffer_printf(out, "%s%s", separator, flags[i].name);
            separator = " | ";
        }
    }
    buffer_add_char(out, ')');
    return true;
}

/* False if the value has no such form. */
static bool print_scalar(struct buffer *out, const struct value *value)
{
    const struct type *type = value->type;
    if (type->kind == TYPE_ENUM && print_flags(out, value))
        return true;
    if (!render_scalar(out, value))
        return false;
    if (type->is_character && (type->size == 1 || (uint128_t)value_integer(value) < 0x80)) {
        buffer_add_text(out, " '");
        print_escaped(out, value->bytes[0], '\'');
        buffer_add_char(out, '\'');
    }
    size_t size = out->size;
    buffer_add_text(out, " <");
    if (render_symbol(out, value))
        buffer_add_char(out, '>');
    else
        buffer_truncate(out, size);
    if (value_is_string(value) && (type->kind == TYPE_POINTER || type->is_incomplete))
        print_pointed_string(out, value);
    return true;
}

static void print_children(struct buffer *out, struct value_cursor *cursor,
                           struct value_budget budget)
{
    buffer_add_char(out, '{');
    for (const struct value *child; (child = value_cursor_next(cursor, budget));) {
        if (cursor->next > 1)
            buffer_add_text(out, ", ");
        if (child->is_base) {
            buffer_printf(out, "<%s> = ", child->name);
        } else if (cursor->shape == SHAPE_MEMBERS && child->name) {
            buffer_add_text(out, child->name);
            buffer_add_text(out, " = ");
        }
        print_value(out, child, budget);
        uint64_t repeats = value_cursor_skip_repeats(cursor);
        if (repeats)
            buffer_printf(out, " <repeats %" PRIu64 " times>", repeats);
    }
    buffer_add_text(out, cursor->next < cursor->count ? "...}" : "}");
}

static void print_bits(struct buffer *out, const struct value *value)
{
    uint64_t bits = value->bit_size ?: 8 * value->type->size;
    uint128_t number = (uint128_t)value_integer(value) << (128 - bits) % 128 >> (128 - bits) % 128;
    buffer_add_text(out, "0x");
    if (number >> 64)
        buffer_add_hex(out, (uint64_t)(number >> 64), 0);
    buffer_add_hex(out, (uint64_t)number, number >> 64 ? 16 : 0);
}

/* False if its children are to be listed instead. In hex, so are those of an array of characters.
 */
static bool print_summary(struct buffer *out, const struct value_cursor *cursor)
{
    const struct value *value = cursor->value;
    enum type_kind kind = value->type->kind;
    if (cursor->shape == SHAPE_ELEMENTS &&
        (value != cursor->opened || (value->wants_hex && cursor->count > 0)))
        return false;
    if (value->state != VALUE_OK)
        print_unknown(out, value);
    else if (value->wants_hex && kind >= TYPE_BOOL && kind <= TYPE_ENUM)
        print_bits(out, value);
    else if (print_scalar(out, value))
        return true;
    else if (cursor->shape == SHAPE_LEAF)
        buffer_add_text(out, kind == TYPE_VOID ? "void" : "<optimized out>");
    else
        return cursor->is_text && print_held_string(out, value);
    return true;
}

static void print_value(struct buffer *out, const struct value *value, struct value_budget budget)
{
    budget.depth++;
    struct value_cursor cursor = value_cursor_open(value);
    const struct value *target = value_cursor_target(&cursor, budget);
    if (target && value->type->kind == TYPE_REFERENCE) {
        buffer_add_char(out, '@');
        render_scalar(out, value);
        buffer_add_text(out, ": ");
        print_value(out, target, budget);
    } else if (!print_summary(out, &cursor)) {
        print_children(out, &cursor, budget);
    } else if (target && !value_is_string(cursor.value)) {
        buffer_add_text(out, " -> ");
        print_value(out, target, budget);
    }
}

void render_value_text(struct buffer *out, const struct value *value)
{
    size_t start = out->size;
    if (value->undeclared)
        buffer_add_text(out, "<not declared yet> ");
    print_value(out, value, (struct value_budget){ .parts = &(unsigned){ 0 } });
    size_t plain = start;
    while (plain < out->size && is_plain((uint8_t)out->data[plain]))
        plain++;
    if (plain < out->size) {
        AUTO_FREE char *raw = xstrdup(out->data + plain);
        buffer_truncate(out, plain);
        text_add_printable(out, raw, strlen(raw));
    }
}
