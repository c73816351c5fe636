#include "stub/relay/pieces.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/cache.h"
#include "protocol/rsp/deflated.h"
#include "protocol/rsp/reply.h"
#include "stub/relay/far.h"

enum {
    PIECES_IN_MEMORY = 64,
    SMALL_FILE_PIECES = 4, /* A file of no more is fetched whole. */
    PIECES_AHEAD = 4,      /* Of a client that reads straight on. */
};

enum keeping {
    KEPT_BY_CONTENTS,
    KEPT_BY_IDENTITY,
    NOT_KEPT,
};

struct piece {
    struct digest name;
    enum keeping keeping;
    size_t size;
    struct buffer bytes;
    unsigned inquiry_count; /* After the last, it is whole or has failed. */
    bool has_failed;
    UT_hash_handle hh;
};

static void free_piece(struct piece *piece)
{
    buffer_free(&piece->bytes);
    free(piece);
}

static void drop(struct files *files, struct piece *piece)
{
    HASH_DEL(files->pieces, piece);
    free_piece(piece);
}

void pieces_free(struct files *files)
{
    HASH_FREE_ALL(files->pieces, free_piece);
}

/* The disk. */

static struct cache_key key_of(const struct piece *piece, struct buffer *text)
{
    reply_add_hex(text, &piece->name, sizeof piece->name);
    return (struct cache_key){ piece->keeping == KEPT_BY_CONTENTS ? "piece" : "hostpiece",
                               text->data };
}

static bool load(struct piece *piece)
{
    AUTO_BUFFER struct buffer text = { 0 };
    AUTO_CACHE_ENTRY struct cache_entry entry = { 0 };
    if (piece->keeping == NOT_KEPT || !cache_find(key_of(piece, &text), &entry) ||
        entry.size != piece->size)
        return false;
    buffer_add(&piece->bytes, entry.bytes, entry.size);
    return true;
}

static bool is_genuine(const struct piece *piece)
{
    if (piece->bytes.size != piece->size)
        return false;
    return piece->keeping != KEPT_BY_CONTENTS ||
           memcmp(digest_of(piece->bytes.data, piece->size).bytes, piece->name.bytes,
                  sizeof piece->name) == 0;
}

/* The link. */

static void finish_inquiry(struct piece *piece, struct cursor *reply)
{
    piece->has_failed |= !cursor_finish(reply);
    if (--piece->inquiry_count > 0)
        return;
    piece->has_failed |= !is_genuine(piece);
    AUTO_BUFFER struct buffer text = { 0 };
    if (!piece->has_failed && piece->keeping != NOT_KEPT)
        cache_store(key_of(piece, &text), piece->bytes.data, piece->size);
}

static void on_piece(struct relay *relay UNUSED, const struct inquiry *inquiry, struct cursor reply)
{
    struct piece *piece = inquiry->subject;
    cursor_expect(&reply, "F");
    cursor_inflate(&reply, PIECE_SIZE, &piece->bytes);
    finish_inquiry(piece, &reply);
}

static void on_part(struct relay *relay UNUSED, const struct inquiry *inquiry, struct cursor reply)
{
    struct piece *piece = inquiry->subject;
    AUTO_BUFFER struct buffer part = { 0 };
    cursor_attachment(&reply, &part);
    if (part.size == inquiry->size)
        buffer_add(&piece->bytes, part.data, part.size);
    finish_inquiry(piece, &reply);
}

static void fetch(struct relay *relay, uint64_t handle, uint64_t index, struct piece *piece)
{
    if (relay->far.briefs) {
        piece->inquiry_count++;
        far_ask(relay, (struct inquiry){ on_piece, .subject = piece },
                "vFile:piece:%" PRIx64 ",%" PRIx64, handle, index);
        return;
    }
    for (size_t done = 0; done < piece->size; done += far_read_size(relay)) {
        size_t size = MIN(piece->size - done, far_read_size(relay));
        piece->inquiry_count++;
        far_ask(relay, (struct inquiry){ on_part, piece, .size = size },
                "vFile:pread:%" PRIx64 ",%zx,%" PRIx64, handle, size, index * PIECE_SIZE + done);
    }
}

/* Names. */

static bool is_described(const struct relay *relay, const struct remote_file *file, uint64_t index)
{
    return !relay->far.briefs ||
           index - file->first_described < file->description.data.size / sizeof(struct digest);
}

static void on_digests(struct relay *relay, const struct inquiry *inquiry, struct cursor reply)
{
    struct remote_file *file = inquiry->subject;
    struct file_description then = file->description;
    buffer_free(&file->description.data);
    cursor_file_description(&reply, &file->description);
    file->first_described = inquiry->number;
    file->awaits_digests = false;
    if (!cursor_finish(&reply) || file->description.kind != DESCRIBED_BY_DIGESTS ||
        !file_status_is_same(&then.status, &file->description.status) ||
        !is_described(relay, file, inquiry->number)) {
        file->description.kind = DESCRIBED_BY_STATUS;
        file->status_ns = 0;
    }
}

/* The client's request waits for this, so the file stays open. */
static void ask_digests(struct relay *relay, struct remote_file *file, uint64_t index)
{
    if (!file->awaits_digests)
        far_ask(relay, (struct inquiry){ on_digests, file, .number = index },
                "vFile:digests:%" PRIx64 ",%" PRIx64, file->handle, index);
    file->awaits_digests = true;
}

static struct piece piece_like(const struct relay *relay, const struct remote_file *file,
                               uint64_t index)
{
    uint64_t rest = file_status_size(&file->description.status) - index * PIECE_SIZE;
    struct piece piece = { .size = MIN(rest, PIECE_SIZE) };
    if (relay->far.briefs) {
        piece.name =
            ((const struct digest *)file->description.data.data)[index - file->first_described];
        return piece;
    }
    struct {
        struct digest file;
        uint64_t index;
    } place = { file->identity, index };
    piece.name = digest_of(&place, sizeof place);
    piece.keeping = file->may_be_kept ? KEPT_BY_IDENTITY : NOT_KEPT;
    return piece;
}

/* Memory. */

static void make_room(struct files *files)
{
    struct piece *oldest = files->pieces;
    if (HASH_COUNT(files->pieces) >= PIECES_IN_MEMORY && oldest->inquiry_count == 0)
        drop(files, oldest);
}

/* The piece, which may still be on its way. */
static struct piece *want(struct relay *relay, const struct remote_file *file, uint64_t index)
{
    struct files *files = &relay->files;
    struct piece like = piece_like(relay, file, index), *piece;
    HASH_FIND(hh, files->pieces, &like.name, sizeof like.name, piece);
    if (piece) {
        HASH_DEL(files->pieces, piece);
    } else {
        make_room(files);
        piece = xmemdup(&like, sizeof like, sizeof like);
        if (!load(piece))
            fetch(relay, file->handle, index, piece);
    }
    HASH_ADD(hh, files->pieces, name, sizeof piece->name, piece);
    return piece;
}

static void read_ahead(struct relay *relay, struct remote_file *file, uint64_t index)
{
    uint64_t last = (file_status_size(&file->description.status) - 1) / PIECE_SIZE;
    if (last >= SMALL_FILE_PIECES)
        last = MIN(last, index == file->last_piece + 1 ? index + PIECES_AHEAD : index);
    file->last_piece = index;
    for (uint64_t next = index + 1; next <= last && is_described(relay, file, next); next++)
        want(relay, file, next);
}

enum outcome pieces_get(struct relay *relay, struct remote_file *file, uint64_t index,
                        struct cursor *bytes)
{
    if (!is_described(relay, file, index)) {
        ask_digests(relay, file, index);
        return WAIT;
    }
    struct piece *piece = want(relay, file, index);
    read_ahead(relay, file, index);
    if (piece->inquiry_count > 0)
        return WAIT;
    if (piece->has_failed) {
        drop(&relay->files, piece);
        file->description.kind = DESCRIBED_BY_STATUS;
        file->status_ns = 0;
        return FORWARD;
    }
    *bytes = cursor_over_buffer(&piece->bytes);
    return ANSWERED;
}
