/* The protocol's ways of writing bytes, appended to a reply. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Two lower-case hex digits a byte. */
void reply_add_hex(struct buffer *reply, const void *bytes, size_t size);
void reply_add_hex_text(struct buffer *reply, const char *text);

/* The bytes as they are, but for $ # } and *, which are escaped: at most twice `size` in all. */
void reply_add_binary(struct buffer *reply, const void *bytes, size_t size);

/* As many of the bytes as take no more than `room` once escaped. Returns that number. */
size_t reply_add_binary_within(struct buffer *reply, const void *bytes, size_t size, size_t room);

/* The reply to a qXfer read of up to `size` bytes at `offset`, which must lie in the document or at
 * its end. True if it is the last part. */
bool reply_add_document_part(struct buffer *reply, const struct buffer *document, size_t offset,
                             size_t size);

/* The reply to a vFile request that gives data. */
void reply_add_attachment(struct buffer *reply, const void *bytes, size_t size);

/* Text for a place where the client undoes no escapes, such as an error message: on one line, and
 * with \xNN for each byte that the framing reserves. */
void reply_add_plain_text(struct buffer *reply, const char *text);

/* The number by which host I/O reports this errno. */
int errno_to_wire(int errnum);
