/* Reads a packet's arguments from left to right.
 *
 * Failure is sticky: once a read has failed, the cursor is at its end and every read gives zero or
 * nothing. So a handler reads all that it expects, then checks once, before it acts:
 *
 *     uint64_t address = cursor_hex_before(args, ",");
 *     uint64_t size = cursor_hex(args);
 *     TRY(cursor_check_end(args));
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct cursor {
    const char *next, *end;
    bool failed;
};

struct cursor cursor_over(const char *bytes, size_t size);
struct cursor cursor_over_text(const char *text);
struct cursor cursor_over_buffer(const struct buffer *buffer);

static inline size_t cursor_remaining(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

static inline bool cursor_at_end(const struct cursor *cursor)
{
    return cursor->next == cursor->end;
}

/* For what only the caller can tell is wrong. */
void cursor_fail(struct cursor *cursor);

/* Whether every read succeeded and nothing is left over. */
bool cursor_finish(struct cursor *cursor);

/* The same as an ERROR_INVALID. */
MUST_USE struct error *cursor_check_end(struct cursor *cursor);

/* Skips `literal` if it comes next, and tells whether it did. Never fails. */
bool cursor_accept(struct cursor *cursor, const char *literal);

/* Skips `literal`, or fails. */
void cursor_expect(struct cursor *cursor, const char *literal);

/* Whether what remains is exactly `text`. */
bool cursor_equals(const struct cursor *cursor, const char *text);

/* One byte. */
char cursor_char(struct cursor *cursor);

/* A cursor over the bytes before the next `separator`, or over all the rest. Skips both. A failure
 * in the field is not passed back: check it by itself. */
struct cursor cursor_field(struct cursor *cursor, char separator);

/* A cursor over the next `size` bytes, which it skips. Fails if there are fewer. */
struct cursor cursor_take(struct cursor *cursor, uint64_t size);

/* A number of one or more hex digits in either case. Fails past 64 bits, or past `max`. */
uint64_t cursor_hex(struct cursor *cursor);
uint64_t cursor_hex_up_to(struct cursor *cursor, uint64_t max);

/* The same, and then `separator`. */
uint64_t cursor_hex_before(struct cursor *cursor, const char *separator);

/* A number of one to 19 decimal digits. */
uint64_t cursor_decimal(struct cursor *cursor);

/* Exactly `size` bytes of two hex digits each. */
void cursor_hex_bytes(struct cursor *cursor, void *bytes, size_t size);

/* Appends the bytes for all the hex digits that come next: none, or an even number. */
void cursor_hex_data(struct cursor *cursor, struct buffer *out);

/* The same as a string for the caller to free, never NULL. Fails if it holds a NUL. */
char *cursor_hex_string(struct cursor *cursor);

/* Appends all the rest, with escapes undone. Fails if it ends inside an escape. */
void cursor_binary(struct cursor *cursor, struct buffer *out);
