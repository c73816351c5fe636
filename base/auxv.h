/* The auxiliary vector, as /proc/PID/auxv and a core's NT_AUXV hold it. */
#pragma once

#include "base/bytes.h"

/* The value of an AT_ type, or 0. `word` is the size of the program's addresses. */
static inline uint64_t auxv_value(const void *auxv, size_t size, size_t word, uint64_t type)
{
    const uint8_t *bytes = auxv;
    for (size_t at = 0; at + 2 * word <= size; at += 2 * word) {
        if (load_le(bytes + at, word) == type)
            return load_le(bytes + at + word, word);
    }
    return 0;
}
