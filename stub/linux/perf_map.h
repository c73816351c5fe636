/* The file in which a compiler at run time, such as V8, lists its code: /tmp/perf-PID.map. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum {
    PERF_MAP_MAX_SIZE = 256 << 20
};

/* Appends the process's, from `offset` on. Anyone can write in /tmp, and ids are used again, so it
 * must belong to the process's user or to root, and must have been written since that started. */
void perf_map_read(pid_t pid, uint64_t offset, struct buffer *out);
