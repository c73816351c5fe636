/* Compressed data at the end of a packet: "SIZE:" and the escaped bytes of a raw deflate stream. */
#pragma once

#include "protocol/rsp/cursor.h"

void reply_add_deflated(struct buffer *reply, const void *bytes, size_t size);

/* Appends the data. Fails if it is damaged, or would be more than `limit` bytes. */
void cursor_inflate(struct cursor *cursor, size_t limit, struct buffer *out);
