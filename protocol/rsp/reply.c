#include "protocol/rsp/reply.h"

#include <errno.h>
#include <stdbool.h>

#include "base/text.h"
#include "protocol/rsp/block.h"
#include "protocol/rsp/framing.h"

typedef uint8_t half_block __attribute__((vector_size(8)));
typedef uint16_t pair_block __attribute__((vector_size(16)));
typedef int8_t signed_block __attribute__((vector_size(16)));

/* For one byte, or for each of a block. */
#define IS_RESERVED(byte) (((byte) == '$') | ((byte) == '#') | ((byte) == '}') | ((byte) == '*'))

static signed_block hex_digits(half_block bytes)
{
    pair_block pairs = __builtin_convertvector(bytes, pair_block);
    signed_block nibbles = (signed_block)(pairs >> 4 | (pairs & 0xf) << 8);
    return nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
}

/* Converts at most half a block. */
static inline void write_hex(char *out, const uint8_t *bytes, size_t size)
{
    half_block half = { 0 };
    memcpy(&half, bytes, size);
    signed_block digits = hex_digits(half);
    memcpy(out, &digits, 2 * size);
}

void reply_add_hex(struct buffer *reply, const void *bytes, size_t size)
{
    const uint8_t *in = bytes;
    char *out = buffer_extend(reply, 2 * size);
    size_t i = 0;
    for (; i + sizeof(half_block) <= size; i += sizeof(half_block))
        write_hex(out + 2 * i, in + i, sizeof(half_block));
    if (i < size)
        write_hex(out + 2 * i, in + i, size % sizeof(half_block));
}

void reply_add_hex_text(struct buffer *reply, const char *text)
{
    reply_add_hex(reply, text, strlen(text));
}

/* Copies whole blocks, up to the first reserved byte. Returns the number of bytes before it. */
static size_t copy_plain(char *out, const uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (size - done >= sizeof(byte_block)) {
        byte_block block = block_load(bytes + done);
        memcpy(out + done, &block, sizeof block);
        size_t plain = block_find((byte_block)IS_RESERVED(block));
        if (plain < sizeof block)
            return done + plain;
        done += sizeof block;
    }
    return done;
}

size_t reply_add_binary_within(struct buffer *reply, const void *bytes, size_t size, size_t room)
{
    const uint8_t *in = bytes;
    room = MIN(room, 2 * size);
    char *out = buffer_extend(reply, room);
    size_t taken = 0, written = 0;
    while (taken < size) {
        size_t plain = copy_plain(out + written, in + taken, MIN(size - taken, room - written));
        taken += plain;
        written += plain;
        if (taken == size)
            break;
        bool reserved = IS_RESERVED(in[taken]);
        if (written + reserved >= room)
            break;
        if (reserved)
            out[written++] = '}';
        out[written++] = (char)(in[taken++] ^ (reserved ? 0x20 : 0));
    }
    buffer_truncate(reply, reply->size - (room - written));
    return taken;
}

void reply_add_binary(struct buffer *reply, const void *bytes, size_t size)
{
    reply_add_binary_within(reply, bytes, size, SIZE_MAX);
}

bool reply_add_document_part(struct buffer *reply, const struct buffer *document, size_t offset,
                             size_t size)
{
    size_t start = reply->size, rest = document->size - offset;
    buffer_add_char(reply, 'm');
    size_t sent = reply_add_binary_within(reply, buffer_text(document) + offset, MIN(rest, size),
                                          RSP_PACKET_MAX_SIZE - 1);
    if (sent == rest)
        reply->data[start] = 'l';
    return sent == rest;
}

void reply_add_attachment(struct buffer *reply, const void *bytes, size_t size)
{
    buffer_printf(reply, "F%zx;", size);
    reply_add_binary(reply, bytes, size);
}

void reply_add_plain_text(struct buffer *reply, const char *text)
{
    AUTO_BUFFER struct buffer line = { 0 };
    text_add_printable(&line, text, strlen(text));
    for (size_t i = 0; i < line.size; i++) {
        if (IS_RESERVED(line.data[i]))
            buffer_printf(reply, "\\x%02x", line.data[i]);
        else
            buffer_add_char(reply, line.data[i]);
    }
}

/* The protocol's errno values are Linux's, but for these. */
enum {
    WIRE_ENOSYS = 88,
    WIRE_ENAMETOOLONG = 91,
    WIRE_EUNKNOWN = 9999,
};

int errno_to_wire(int errnum)
{
    static const int shared[] = { EPERM,  ENOENT, EINTR,  EIO,     EBADF,  EACCES, EFAULT,
                                  EBUSY,  EEXIST, ENODEV, ENOTDIR, EISDIR, EINVAL, ENFILE,
                                  EMFILE, EFBIG,  ENOSPC, ESPIPE,  EROFS };
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (errnum == shared[i])
            return errnum;
    }
    if (errnum == 0) /* A malformed packet. */
        return EINVAL;
    if (errnum == ENOSYS)
        return WIRE_ENOSYS;
    return errnum == ENAMETOOLONG ? WIRE_ENAMETOOLONG : WIRE_EUNKNOWN;
}
