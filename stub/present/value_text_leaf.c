/* Numbers, pointers and strings as text. */
#include "stub/present/value.h"
#include "stub/present/value_text.h"

enum {
    TEXT_MAX_ARRAY = 1 << 16 /* Of characters, searched for the last that is not a NUL. */
};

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

/* Bytes past ASCII are left for text_add_printable, which knows UTF-8. */
static void print_escaped(struct buffer *out, uint8_t byte, char quote, bool in_rust)
{
    const char *controls = in_rust ? "\t\n\r" : "\t\n\r\a\b\v\f";
    const char *control = byte > 0 && byte < ' ' ? strchr(controls, byte) : NULL;
    if (control)
        buffer_printf(out, "\\%c", "tnrabvf"[control - controls]);
    else if (byte == '\\' || byte == (uint8_t)quote)
        buffer_printf(out, "\\%c", byte);
    else if (byte >= ' ' && byte != 0x7f && (byte < 0x80 || quote == '"'))
        buffer_add_char(out, (char)byte);
    else
        buffer_printf(out, !in_rust ? "\\%03o" : byte ? "\\u{%x}" : "\\%d", byte);
}

void text_add_quoted(struct buffer *out, const struct buffer *text, enum string_end end,
                     bool in_rust)
{
    buffer_add_char(out, '"');
    for (size_t i = 0; i < text->size; i++)
        print_escaped(out, (uint8_t)text->data[i], '"', in_rust);
    buffer_add_text(out, end == STRING_COMPLETE ? "\"" : "\"...");
}

static void print_pointed_string(struct buffer *out, const struct value_cursor *cursor,
                                 size_t limit)
{
    const struct value *pointer = cursor->value;
    if (value_is_number(pointer) && value_integer(pointer) == 0)
        return;
    AUTO_BUFFER struct buffer text = { 0 };
    enum string_end end = value_string(pointer, limit, &text);
    buffer_add_char(out, ' ');
    if (end == STRING_UNKNOWN && text.size == 0)
        print_unknown(out, value_dereference(pointer));
    else
        text_add_quoted(out, &text, end, cursor->opened->type->is_rust);
}

/* An array of characters may hold bytes after a NUL, so all but the NULs that end it are shown. */
static enum string_end read_array(const struct value *array, size_t limit, struct buffer *text)
{
    enum string_end end = value_characters(array, MAX(limit, TEXT_MAX_ARRAY), text);
    size_t size = text->size;
    while (size > 0 && text->data[size - 1] == '\0')
        size--;
    buffer_truncate(text, MIN(size, limit));
    return end == STRING_COMPLETE && size > limit ? STRING_TOO_LONG : end;
}

/* False if some of it is unknown. */
static bool print_held_string(struct buffer *out, const struct value_cursor *cursor, size_t limit)
{
    AUTO_BUFFER struct buffer text = { 0 };
    enum string_end end = cursor->printed && cursor->printed->text
                              ? value_cursor_text(cursor, limit, &text)
                              : read_array(cursor->value, limit, &text);
    if (end != STRING_UNKNOWN)
        text_add_quoted(out, &text, end, cursor->opened->type->is_rust);
    return end != STRING_UNKNOWN;
}

bool text_add_bare(struct buffer *out, const struct value_cursor *cursor,
                   const struct value_limits *limits)
{
    size_t start = out->size;
    enum string_end end =
        cursor->is_text ? value_cursor_text(cursor, limits->characters, out) : STRING_UNKNOWN;
    if (end == STRING_UNKNOWN)
        buffer_truncate(out, start);
    buffer_add_text(out, end == STRING_TOO_LONG ? "..." : "");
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

static void print_character(struct buffer *out, const struct value *value)
{
    const struct type *type = value->type;
    buffer_add_char(out, '\'');
    if (type->size == 1 || (uint128_t)value_integer(value) < 0x80)
        print_escaped(out, value->bytes[0], '\'', type->is_rust);
    else
        value_characters(value_reinterpret(value, type_array_of(value->evaluator, type, 1)), 1,
                         out);
    buffer_add_char(out, '\'');
}

/* False if the value has no such form. */
static bool print_scalar(struct buffer *out, const struct value_cursor *cursor, size_t limit)
{
    const struct value *value = cursor->value;
    const struct type *type = value->type;
    if (type->kind == TYPE_ENUM && print_flags(out, value))
        return true;
    if (!(type->is_character && type->is_rust) && !render_scalar(out, value))
        return false;
    if (type->is_character) {
        buffer_add_text(out, type->is_rust ? "" : " ");
        print_character(out, value);
    }
    size_t size = out->size;
    buffer_add_text(out, " <");
    if (render_symbol(out, value))
        buffer_add_char(out, '>');
    else
        buffer_truncate(out, size);
    if (value_is_string(value) && (type->kind == TYPE_POINTER || type->is_incomplete))
        print_pointed_string(out, cursor, limit);
    return true;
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

/* In hex, an array of characters is listed. */
bool text_add_leaf(struct buffer *out, const struct value_cursor *cursor,
                   const struct value_limits *limits)
{
    const struct value *value = cursor->value;
    enum type_kind kind = value->type->kind;
    bool wants_hex = cursor->opened->wants_hex || value->wants_hex;
    if (cursor->is_text && cursor->printed && cursor->printed->text)
        return print_held_string(out, cursor, limits->characters);
    if (cursor->printer_has_children ||
        (cursor->shape == SHAPE_ELEMENTS && (cursor->printed || (wants_hex && cursor->count > 0))))
        return false;
    if (value->state != VALUE_OK)
        print_unknown(out, value);
    else if (wants_hex && kind >= TYPE_BOOL && kind <= TYPE_ENUM)
        print_bits(out, value);
    else if (print_scalar(out, cursor, limits->characters))
        return true;
    else if (cursor->shape == SHAPE_LEAF)
        buffer_add_text(out, kind == TYPE_VOID ? "void" : "<optimized out>");
    else
        return cursor->is_text && print_held_string(out, cursor, limits->characters);
    return true;
}
