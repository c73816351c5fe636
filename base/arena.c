#include "base/arena.h"

#include <assert.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free

enum {
    CHUNK_SIZE = 16000
};

/* glibc's obstack macros align an address as an offset from a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) static void *allocate(struct arena *arena,
                                                                       size_t size)
{
    assert(size <= INT_MAX);
    if (!arena->start) {
        obstack_begin(&arena->stack, CHUNK_SIZE);
        arena->start = obstack_alloc(&arena->stack, 0);
    }
    return obstack_alloc(&arena->stack, (int)size);
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(allocate(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = allocate(arena, size);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_vprintf(&text, format, arguments);
    return arena_copy(arena, buffer_text(&text), text.size + 1);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_mark(struct arena *arena)
{
    return allocate(arena, 1);
}

void arena_release(struct arena *arena, void *mark)
{
    obstack_free(&arena->stack, mark);
}

void arena_clear(struct arena *arena)
{
    if (arena->start)
        obstack_free(&arena->stack, arena->start);
}

void arena_free(struct arena *arena)
{
    if (arena->start)
        obstack_free(&arena->stack, NULL);
    arena->start = NULL;
}
