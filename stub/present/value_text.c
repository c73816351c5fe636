#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "stub/present/scalar.h"

enum {
    REPEAT_THRESHOLD = 10,
    REPEAT_MAX_BYTES = 1 << 16, /* Compared in search of one run of equal elements. */
    TEXT_MAX_STRING = 200,
    TEXT_MAX_ARRAY = 1 << 16, /* Of characters, searched for the last that is not a NUL. */
};

/* Writes raw text, which is made printable at the end. */
struct printer {
    struct buffer *out;
    struct render_budget budget;
    bool in_hex;
};

static void print_value(struct printer *printer, const struct value *value);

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

/* How many elements from `index` on have the same bytes. */
static uint64_t run_length(const struct value *array, uint64_t index)
{
    uint8_t first[64];
    uint8_t next[sizeof first];
    uint64_t size = array->type->target->size;
    uint64_t length = 1;
    if (array->type->count - index < REPEAT_THRESHOLD || size == 0 || size > sizeof first ||
        value_read(array, index * size, first, size) < size)
        return length;
    while (index + length < array->type->count && length * size < REPEAT_MAX_BYTES &&
           value_read(array, (index + length) * size, next, size) == size &&
           memcmp(first, next, size) == 0)
        length++;
    return length;
}

static void print_parts(struct printer *printer, const struct value *value)
{
    struct buffer *out = printer->out;
    bool is_array = value->type->kind == TYPE_ARRAY;
    uint64_t count = value_part_count(value);
    buffer_add_char(out, '{');
    for (uint64_t index = 0, shown = 0; index < count; index++, shown++) {
        if (!render_may_show(&printer->budget, value, shown)) {
            buffer_add_text(out, "...");
            break;
        }
        if (index > 0)
            buffer_add_text(out, ", ");
        const struct value *part = value_part(value, index);
        if (part->is_base) {
            buffer_printf(out, "<%s> = ", part->name);
        } else if (!is_array && part->name) {
            buffer_add_text(out, part->name);
            buffer_add_text(out, " = ");
        }
        print_value(printer, part);
        uint64_t repeats = is_array ? run_length(value, index) : 1;
        if (repeats >= REPEAT_THRESHOLD) {
            buffer_printf(out, " <repeats %" PRIu64 " times>", repeats);
            index += repeats - 1;
            shown += REPEAT_THRESHOLD - 1;
        }
    }
    buffer_add_char(out, '}');
}

/* An integer's bits; and an array of characters as the bytes that it holds. False for the rest. */
static bool print_hex(struct printer *printer, const struct value *value)
{
    enum type_kind kind = value->type->kind;
    if (kind == TYPE_ARRAY && value->type->count > 0) {
        print_parts(printer, value);
        return true;
    }
    if (kind != TYPE_BOOL && kind != TYPE_INTEGER && kind != TYPE_ENUM)
        return false;
    uint64_t bits = value->bit_size ?: 8 * value->type->size;
    uint128_t number = (uint128_t)value_integer(value) << (128 - bits) % 128 >> (128 - bits) % 128;
    buffer_add_text(printer->out, "0x");
    if (number >> 64)
        buffer_add_hex(printer->out, (uint64_t)(number >> 64), 0);
    buffer_add_hex(printer->out, (uint64_t)number, number >> 64 ? 16 : 0);
    return true;
}

/* False unless it is a library's vector or smart pointer, and its contents are known. */
static bool print_contents(struct printer *printer, const struct value *value)
{
    const struct value *contents = render_contents(value);
    if (contents && contents->type->kind == TYPE_ARRAY)
        print_parts(printer, contents);
    else if (contents)
        print_value(printer, contents);
    return contents;
}

static void print_known(struct printer *printer, const struct value *value)
{
    struct buffer *out = printer->out;
    const struct value *target =
        printer->budget.depth <= RENDER_MAX_DEPTH ? render_target(value) : NULL;
    if (target && value->type->kind == TYPE_REFERENCE) {
        buffer_add_char(out, '@');
        render_scalar(out, value);
        buffer_add_text(out, ": ");
        print_value(printer, target);
    } else if (print_scalar(out, value)) {
        if (target && !value_is_string(value)) {
            buffer_add_text(out, " -> ");
            print_value(printer, target);
        }
    } else if (!render_has_parts(value->type)) {
        buffer_add_text(out, value->type->kind == TYPE_VOID ? "void" : "<optimized out>");
    } else if (value_is_string(value) ? !print_held_string(out, value)
                                      : !print_contents(printer, value)) {
        print_parts(printer, value);
    }
}

static void print_value(struct printer *printer, const struct value *value)
{
    printer->budget.depth++;
    if (value->state != VALUE_OK)
        print_unknown(printer->out, value);
    else if (!printer->in_hex || !print_hex(printer, value))
        print_known(printer, value);
    printer->budget.depth--;
}

void render_value_text(struct buffer *out, const struct value *value)
{
    size_t start = out->size;
    print_value(&(struct printer){ out, .in_hex = value->wants_hex }, value);
    size_t plain = start;
    while (plain < out->size && is_plain((uint8_t)out->data[plain]))
        plain++;
    if (plain < out->size) {
        AUTO_FREE char *raw = xstrdup(out->data + plain);
        buffer_truncate(out, plain);
        text_add_printable(out, raw, strlen(raw));
    }
}
