/* An editor starts a new adapter for the session of each forked child. Only the first adapter can
 * trace that child, so the new one passes every byte between the two. For the loop's thread. */
#pragma once

#include "stub/dap/link.h"

/* Begins with `request`, the text of the `attach` that names the first adapter's socket. */
MUST_USE struct error *forward_begin(struct link *link, const char *socket_path,
                                     const struct buffer *request);
