/* Bytes from the target or the user, made safe for where they are going. The text_add functions
 * append to `out`. A byte that cannot stand as it is becomes the four characters \xNN. */
#pragma once

#include <stdbool.h>

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* What follows any spaces and line ends. */
const char *text_skip_spaces(const char *text);
/* Whether `text` is NULL, or nothing but spaces and line ends. */
bool text_is_blank(const char *text);

/* Whether the bytes are printable ASCII, without a double quote or a backslash. */
bool text_needs_no_escapes(const char *bytes, size_t size);

/* Whether Unicode allows a character of that number: it is in range, and no surrogate. */
bool text_is_character_code(int64_t code);

/* The length of the UTF-8 character that `text` begins with, or 0. `size` is at least 1. */
size_t text_decode_character(const char *text, size_t size, uint32_t *code);
/* As UTF-8. A surrogate gives bytes that are no UTF-8, and so is later shown in escapes. */
void text_add_character(struct buffer *out, uint64_t code);

/* Valid UTF-8, as JSON needs it. Control characters stay, for the JSON writer to escape. */
void text_add_utf8(struct buffer *out, const char *bytes, size_t size);

/* Valid UTF-8 on one line, without any character that a terminal would act on. */
void text_add_printable(struct buffer *out, const char *bytes, size_t size);

/* The same for formatted text, and then a newline. */
void text_add_line(struct buffer *out, const char *format, va_list arguments);

/* As text_add_printable, for XML content and attribute values. */
void text_add_xml(struct buffer *out, const char *text);

/* One word for a POSIX shell; every byte arrives intact. */
void text_add_shell_word(struct buffer *out, const char *word);

/* A decimal number from 1 to `limit`, and the same for a process or a thread. */
bool text_parse_positive(const char *text, long long limit, long long *number);
MUST_USE struct error *text_parse_id(const char *text, pid_t *id);
