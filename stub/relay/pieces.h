/* Pieces of far files: in memory, in the cache on disk, or on their way.
 *
 * A piece from a dwstub is named by its digest, which is checked here before the piece is kept. So
 * whatever a far end sends, it cannot change what another is served. */
#pragma once

#include "stub/relay/files.h"

/* ANSWERED gives the bytes, until the next call. FORWARD means that the file is not as described.
 */
enum outcome pieces_get(struct relay *relay, struct remote_file *file, uint64_t index,
                        struct cursor *bytes);

void pieces_free(struct files *files);
