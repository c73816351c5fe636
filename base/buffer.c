#include "base/buffer.h"

#include <assert.h>
#include <stdio.h>

#include "base/alloc.h"

/* Enough for most formatted pieces to need one pass of vsnprintf. */
enum {
    USUAL_PIECE = 120
};

static void reserve(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->size + more + 1;
    if (needed <= buffer->capacity)
        return;
    buffer->capacity = MAX(needed, 2 * buffer->capacity);
    buffer->data = xrealloc(buffer->data, buffer->capacity);
}

char *buffer_extend(struct buffer *buffer, size_t size)
{
    reserve(buffer, size);
    char *added = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return added;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_add_char(struct buffer *buffer, char byte)
{
    *buffer_extend(buffer, 1) = byte;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    reserve(buffer, USUAL_PIECE);
    size_t room = buffer->capacity - buffer->size;
    int length = vsnprintf(buffer->data + buffer->size, room, format, arguments);
    size_t size = length > 0 ? (size_t)length : 0;
    if (size >= room) {
        reserve(buffer, size);
        vsnprintf(buffer->data + buffer->size, size + 1, format, again);
    }
    va_end(again);
    buffer_extend(buffer, size);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

static inline void add_digits(struct buffer *buffer, uint64_t number, unsigned base, unsigned width)
{
    char digits[sizeof "18446744073709551615"];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
        number /= base;
    } while (number != 0 || count < MIN(width, sizeof digits));
    buffer_add(buffer, digits + sizeof digits - count, count);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number, unsigned width)
{
    add_digits(buffer, number, 10, width);
}

void buffer_add_hex(struct buffer *buffer, uint64_t number, unsigned width)
{
    add_digits(buffer, number, 16, width);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    if (size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_truncate(buffer, buffer->size - size);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){ 0 };
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
