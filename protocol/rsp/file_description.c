#include "protocol/rsp/file_description.h"

#include <nettle/sha2.h>
#include <string.h>

#include "protocol/rsp/reply.h"

enum {
    SIZE_OFFSET = 28,
    BLOCKS_OFFSET = 44,
    ACCESS_TIME_OFFSET = 52,
    CHANGE_TIME_OFFSET = 60,
};

/* The fields are big-endian, and cut to fixed sizes. */
struct file_status file_status_of(const struct stat *status)
{
    const struct {
        uint64_t value;
        unsigned size;
    } fields[] = {
        { status->st_dev, 4 },
        { status->st_ino, 4 },
        { status->st_mode, 4 },
        { status->st_nlink, 4 },
        { status->st_uid, 4 },
        { status->st_gid, 4 },
        { status->st_rdev, 4 },
        { (uint64_t)status->st_size, 8 },
        { (uint64_t)status->st_blksize, 8 },
        { (uint64_t)status->st_blocks, 8 },
        { (uint64_t)status->st_atime, 4 },
        { (uint64_t)status->st_mtime, 4 },
        { (uint64_t)status->st_ctime, 4 },
    };
    struct file_status packed = { 0 };
    uint8_t *next = packed.bytes;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (unsigned byte = fields[i].size; byte-- > 0;)
            *next++ = (uint8_t)(fields[i].value >> 8 * byte);
    }
    return packed;
}

static uint64_t load_field(const struct file_status *status, size_t offset, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | status->bytes[offset + i];
    return value;
}

uint64_t file_status_size(const struct file_status *status)
{
    return load_field(status, SIZE_OFFSET, 8);
}

bool file_status_has_blocks(const struct file_status *status)
{
    return load_field(status, BLOCKS_OFFSET, 8) > 0;
}

uint64_t file_status_change_time(const struct file_status *status)
{
    return load_field(status, CHANGE_TIME_OFFSET, 4);
}

struct file_status file_status_identity(const struct file_status *status)
{
    struct file_status identity = *status;
    memset(identity.bytes + ACCESS_TIME_OFFSET, 0, 4);
    return identity;
}

bool file_status_is_same(const struct file_status *a, const struct file_status *b)
{
    return memcmp(file_status_identity(a).bytes, file_status_identity(b).bytes, FILE_STATUS_SIZE) ==
           0;
}

struct digest digest_of(const void *bytes, size_t size)
{
    struct sha256_ctx state;
    struct digest digest;
    sha256_init(&state);
    sha256_update(&state, size, bytes);
    sha256_digest(&state, sizeof digest.bytes, digest.bytes);
    return digest;
}

void reply_add_file_description(struct buffer *reply, const struct file_description *description)
{
    buffer_printf(reply, "F%x;", description->kind);
    reply_add_hex(reply, description->status.bytes, FILE_STATUS_SIZE);
    reply_add_binary(reply, buffer_text(&description->data), description->data.size);
}

void cursor_file_description(struct cursor *reply, struct file_description *description)
{
    cursor_expect(reply, "F");
    description->kind = (enum description_kind)cursor_hex_up_to(reply, DESCRIBED_BY_CONTENTS);
    cursor_expect(reply, ";");
    cursor_hex_bytes(reply, description->status.bytes, FILE_STATUS_SIZE);
    if (cursor_remaining(reply) > (size_t)2 * PIECE_SIZE)
        cursor_fail(reply);
    cursor_binary(reply, &description->data);
}

void cursor_attachment(struct cursor *reply, struct buffer *out)
{
    size_t start = out->size;
    cursor_expect(reply, "F");
    uint64_t size = cursor_hex_before(reply, ";");
    cursor_binary(reply, out);
    if (out->size - start != size)
        cursor_fail(reply);
}
