#include "protocol/rsp/cursor.h"

#include <string.h>

enum {
    DECIMAL_MAX_DIGITS = 19 /* Any such number fits in 64 bits. */
};

struct cursor cursor_over(const char *bytes, size_t size)
{
    const char *start = bytes ? bytes : "";
    return (struct cursor){ .next = start, .end = start + size };
}

struct cursor cursor_over_text(const char *text)
{
    return cursor_over(text, strlen(text));
}

struct cursor cursor_over_buffer(const struct buffer *buffer)
{
    return cursor_over(buffer_text(buffer), buffer->size);
}

void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->next = cursor->end;
}

bool cursor_finish(struct cursor *cursor)
{
    if (!cursor_at_end(cursor))
        cursor_fail(cursor);
    return !cursor->failed;
}

struct error *cursor_check_end(struct cursor *cursor)
{
    return cursor_finish(cursor) ? NULL : error_new(ERROR_INVALID, "malformed packet");
}

bool cursor_accept(struct cursor *cursor, const char *literal)
{
    size_t size = strlen(literal);
    if (size > cursor_remaining(cursor) || memcmp(cursor->next, literal, size) != 0)
        return false;
    cursor->next += size;
    return true;
}

void cursor_expect(struct cursor *cursor, const char *literal)
{
    if (!cursor_accept(cursor, literal))
        cursor_fail(cursor);
}

bool cursor_equals(const struct cursor *cursor, const char *text)
{
    struct cursor copy = *cursor;
    return cursor_accept(&copy, text) && cursor_finish(&copy);
}

char cursor_char(struct cursor *cursor)
{
    if (!cursor_at_end(cursor))
        return *cursor->next++;
    cursor_fail(cursor);
    return '\0';
}

struct cursor cursor_field(struct cursor *cursor, char separator)
{
    struct cursor field = *cursor;
    if (cursor_at_end(cursor)) /* A zeroed cursor points nowhere. */
        return field;
    const char *found = memchr(cursor->next, separator, cursor_remaining(cursor));
    field.end = found ? found : cursor->end;
    cursor->next = found ? found + 1 : cursor->end;
    return field;
}

/* The value of a hex digit, or -1. */
static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int letter = digit | 0x20;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static size_t count_digits(const struct cursor *cursor, size_t max)
{
    size_t limit = MIN(max, cursor_remaining(cursor));
    size_t count = 0;
    while (count < limit && digit_value(cursor->next[count]) >= 0)
        count++;
    return count;
}

uint64_t cursor_hex_up_to(struct cursor *cursor, uint64_t max)
{
    size_t count = count_digits(cursor, SIZE_MAX);
    uint64_t value = 0;
    bool valid = count > 0;
    for (; valid && count > 0; count--) {
        valid = value >> 60 == 0;
        value = value << 4 | (uint64_t)digit_value(*cursor->next++);
    }
    if (valid && value <= max)
        return value;
    cursor_fail(cursor);
    return 0;
}

uint64_t cursor_hex(struct cursor *cursor)
{
    return cursor_hex_up_to(cursor, UINT64_MAX);
}

uint64_t cursor_hex_before(struct cursor *cursor, const char *separator)
{
    uint64_t value = cursor_hex(cursor);
    cursor_expect(cursor, separator);
    return value;
}

uint64_t cursor_decimal(struct cursor *cursor)
{
    uint64_t value = 0;
    unsigned count = 0;
    for (; !cursor_at_end(cursor) && *cursor->next >= '0' && *cursor->next <= '9'; count++)
        value = value * 10 + (uint64_t)(*cursor->next++ - '0');
    if (count > 0 && count <= DECIMAL_MAX_DIGITS)
        return value;
    cursor_fail(cursor);
    return 0;
}

void cursor_hex_bytes(struct cursor *cursor, void *bytes, size_t size)
{
    uint8_t *out = bytes;
    if (count_digits(cursor, 2 * size) < 2 * size) {
        cursor_fail(cursor);
        memset(out, 0, size);
        return;
    }
    for (size_t i = 0; i < size; i++, cursor->next += 2)
        out[i] = (uint8_t)(digit_value(cursor->next[0]) * 16 + digit_value(cursor->next[1]));
}

void cursor_hex_data(struct cursor *cursor, struct buffer *out)
{
    size_t digits = count_digits(cursor, SIZE_MAX);
    if (digits % 2)
        cursor_fail(cursor);
    else
        cursor_hex_bytes(cursor, buffer_extend(out, digits / 2), digits / 2);
}

char *cursor_hex_string(struct cursor *cursor)
{
    struct buffer text = { 0 };
    cursor_hex_data(cursor, &text);
    if (strlen(buffer_text(&text)) != text.size)
        cursor_fail(cursor);
    return buffer_take(&text);
}

void cursor_binary(struct cursor *cursor, struct buffer *out)
{
    while (!cursor_at_end(cursor)) {
        struct cursor plain = cursor_field(cursor, '}');
        buffer_add(out, plain.next, cursor_remaining(&plain));
        if (plain.end != cursor->end)
            buffer_add_char(out, (char)(cursor_char(cursor) ^ 0x20));
    }
}

struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_remaining(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->next += size;
    return cursor_over(cursor->next - size, size);
}
