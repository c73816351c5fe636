/* A growing run of bytes. A zeroed buffer is empty and ready for use. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/macros.h"

struct buffer {
    char *data; /* NULL, or `size` bytes and a NUL. */
    size_t size;
    size_t capacity;
};

/* Adds `size` bytes for the caller to fill, and returns them. */
char *buffer_extend(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_char(struct buffer *buffer, char byte);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

/* Digits alone, padded with zeros to `width`. For where buffer_printf would take too long. */
void buffer_add_decimal(struct buffer *buffer, uint64_t number, unsigned width);
void buffer_add_hex(struct buffer *buffer, uint64_t number, unsigned width);

/* Keeps the first `size` bytes, which must exist. */
void buffer_truncate(struct buffer *buffer, size_t size);

/* Drops the first `size` bytes, which must exist. */
void buffer_consume(struct buffer *buffer, size_t size);

/* The contents as a C string, never NULL, valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);

/* The contents as a C string for the caller to free; the buffer is left empty. */
char *buffer_take(struct buffer *buffer);

/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);

#define AUTO_BUFFER CLEANUP(buffer_free)
