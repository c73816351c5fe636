/* Many small allocations that are freed together. A zeroed arena is empty and ready for use, and
 * one that is in use must not be copied. */
#pragma once

#include <obstack.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "base/macros.h"

struct arena {
    struct obstack stack;
    void *start;
};

/* Zeroed, and aligned for any type. Bound any size that comes from outside before it gets here. */
void *arena_alloc(struct arena *arena, size_t size);

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);

/* Frees the mark, and all that was allocated after it. */
void *arena_mark(struct arena *arena);
void arena_release(struct arena *arena, void *mark);

/* Both free all that was allocated and leave the arena usable. The first keeps a chunk to reuse. */
void arena_clear(struct arena *arena);
void arena_free(struct arena *arena);

#define AUTO_ARENA CLEANUP(arena_free)
