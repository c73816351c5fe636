#include "protocol/rsp/deflated.h"

#include <libdeflate.h>

#include "base/alloc.h"
#include "protocol/rsp/reply.h"

/* The next level takes half as long again, in which the target's events wait, to save 4%. */
enum {
    LEVEL = 1
};

static void *checked(void *allocated)
{
    if (!allocated)
        abort();
    return allocated;
}

void reply_add_deflated(struct buffer *reply, const void *bytes, size_t size)
{
    struct libdeflate_compressor *compressor = checked(libdeflate_alloc_compressor(LEVEL));
    size_t room = libdeflate_deflate_compress_bound(compressor, size);
    AUTO_FREE char *packed = xmalloc(room);
    size_t packed_size = libdeflate_deflate_compress(compressor, bytes, size, packed, room);
    libdeflate_free_compressor(compressor);
    buffer_printf(reply, "%zx:", size);
    reply_add_binary(reply, packed, packed_size);
}

void cursor_inflate(struct cursor *cursor, size_t limit, struct buffer *out)
{
    AUTO_BUFFER struct buffer packed = { 0 };
    size_t size = cursor_hex_up_to(cursor, limit), start = out->size;
    cursor_expect(cursor, ":");
    cursor_binary(cursor, &packed);
    struct libdeflate_decompressor *decompressor = checked(libdeflate_alloc_decompressor());
    if (libdeflate_deflate_decompress(decompressor, buffer_text(&packed), packed.size,
                                      buffer_extend(out, size), size, NULL) != LIBDEFLATE_SUCCESS) {
        buffer_truncate(out, start);
        cursor_fail(cursor);
    }
    libdeflate_free_decompressor(decompressor);
}
