/* The form in which the Debug Adapter Protocol carries memory. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);

/* False if `text` is not base64. Its padding may be left out. */
bool base64_decode(struct buffer *out, const char *text);
