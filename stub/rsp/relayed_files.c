/* Files, as a relay reads them: by the digests of their pieces, and compressed. */
#include <elf.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "protocol/rsp/deflated.h"
#include "protocol/rsp/file_description.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/relayed_model.h"

enum {
    KNOWN_FILES_MAX = 8192,
    SETTLING_S = 2, /* A second change within a tick of a file system's clock leaves no trace. */
};

struct known_file {
    char *path;
    bool was_opened;
    struct stat status; /* When it had these digests of its first pieces, if there are any. */
    struct buffer digests;
    UT_hash_handle hh;
};

/* NULL if there are too many. */
static struct known_file *know(struct relayed *relayed, const char *path)
{
    struct known_file *known;
    HASH_FIND(hh, relayed->known_files, path, (unsigned)strlen(path), known);
    if (!known && HASH_COUNT(relayed->known_files) < KNOWN_FILES_MAX && strlen(path) < PATH_MAX) {
        known = NEW(struct known_file);
        known->path = xstrdup(path);
        HASH_ADD_KEYPTR(hh, relayed->known_files, known->path, (unsigned)strlen(path), known);
    }
    return known;
}

bool relayed_has_opened(struct relayed *relayed, const char *path)
{
    const struct known_file *known = know(relayed, path);
    return known && known->was_opened;
}

static void free_known(struct known_file *known)
{
    buffer_free(&known->digests);
    free(known->path);
    free(known);
}

void relayed_free_files(struct relayed *relayed)
{
    HASH_FREE_ALL(relayed->known_files, free_known);
}

/* Up to PIECE_SIZE bytes; false after an error. */
static bool read_piece(int fd, uint64_t index, struct buffer *piece)
{
    buffer_truncate(piece, 0);
    char *bytes = buffer_extend(piece, PIECE_SIZE);
    size_t size = 0;
    ssize_t got = 1;
    while (size < PIECE_SIZE && got > 0) {
        got = pread(fd, bytes + size, PIECE_SIZE - size, (off_t)(index * PIECE_SIZE + size));
        size += (size_t)MAX(got, 0);
    }
    buffer_truncate(piece, size);
    return got >= 0;
}

static bool add_digests(struct relayed *relayed, int fd, uint64_t size, uint64_t first,
                        struct buffer *digests)
{
    AUTO_BUFFER struct buffer piece = { 0 };
    for (uint64_t i = first; i < first + PIECES_PER_DESCRIPTION && i * PIECE_SIZE < size; i++) {
        if (!read_piece(fd, i, &piece) || piece.size != MIN(size - i * PIECE_SIZE, PIECE_SIZE))
            return false;
        struct digest digest = digest_of(piece.data, piece.size);
        buffer_add(digests, &digest, sizeof digest);
        relayed->hashed_size += piece.size;
    }
    return true;
}

static bool is_unchanged(const struct stat *then, const struct stat *now)
{
    return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
           then->st_size == now->st_size && then->st_ctim.tv_sec == now->st_ctim.tv_sec &&
           then->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

/* Data files are written through mappings too, which their times do not always show. */
static bool times_can_be_trusted(int fd, const struct stat *status)
{
    char magic[SELFMAG];
    return status->st_ctim.tv_sec + SETTLING_S < time(NULL) &&
           pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool add_first_digests(struct relayed *relayed, int fd, const char *path,
                              const struct stat *status, struct buffer *digests)
{
    struct known_file *known = know(relayed, path);
    if (known && known->digests.size && is_unchanged(&known->status, status)) {
        buffer_add(digests, known->digests.data, known->digests.size);
        return true;
    }
    bool may_keep = known && times_can_be_trusted(fd, status);
    if (!add_digests(relayed, fd, (uint64_t)status->st_size, 0, digests))
        return false;
    if (may_keep) {
        known->status = *status;
        buffer_truncate(&known->digests, 0);
        buffer_add(&known->digests, digests->data, digests->size);
    }
    return true;
}

/* With a path, from the first piece on. Reading a file of /proc or /sys, which has no blocks, can
 * do anything; gdb needs only one of them to connect. */
static struct error *describe(struct client *client, int fd, const char *path, uint64_t first)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_system(errno, "cannot examine the file");
    struct file_description description = { .status = file_status_of(&status) };
    AUTO_BUFFER struct buffer data = { 0 };
    if (status.st_blocks > 0) {
        if (path ? add_first_digests(client->relayed, fd, path, &status, &data)
                 : add_digests(client->relayed, fd, (uint64_t)status.st_size, first, &data))
            description.kind = DESCRIBED_BY_DIGESTS;
    } else if (path && fnmatch("/proc/[1-9]*/task/*/maps", path, FNM_PATHNAME) == 0) {
        if (read_piece(fd, 0, &data) && data.size < PIECE_SIZE)
            description.kind = DESCRIBED_BY_CONTENTS;
    }
    if (description.kind != DESCRIBED_BY_STATUS)
        description.data = data;
    reply_add_file_description(&client->reply, &description);
    return NULL;
}

static struct error *check_request(const struct client *client, struct cursor *args)
{
    TRY(cursor_check_end(args));
    return client->relayed ? NULL : error_new(ERROR_INVALID, "this packet is for a relay to send");
}

static struct error *describe_path(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(check_request(client, args));
    AUTO_CLOSE int fd = -1;
    TRY(files_open_for(client, client->file_viewpoint, path, &fd));
    return describe(client, fd, path, 0);
}

static struct error *open_as(struct client *client, struct cursor *args)
{
    uint64_t alias = cursor_hex_before(args, ","), handle;
    AUTO_FREE char *path = cursor_hex_string(args);
    if (alias < FIRST_RELAY_HANDLE || files_find(client, alias)->fd >= 0)
        cursor_fail(args);
    TRY(check_request(client, args));
    TRY(files_open(client, path, O_RDONLY, 0, &handle));
    struct open_file *file = files_find(client, handle);
    struct known_file *known = know(client->relayed, path);
    file->alias = alias;
    if (known)
        known->was_opened = true;
    struct error *error = client->relayed->is_told ? NULL : describe(client, file->fd, path, 0);
    if (error)
        close(take_fd(&file->fd));
    return error;
}

static struct error *read_piece_arguments(struct client *client, struct cursor *args, int *fd,
                                          uint64_t *index)
{
    *fd = files_find(client, cursor_hex_before(args, ","))->fd;
    *index = cursor_hex_up_to(args, INT64_MAX / PIECE_SIZE - PIECES_PER_DESCRIPTION);
    return check_request(client, args);
}

static struct error *describe_rest(struct client *client, struct cursor *args)
{
    int fd;
    uint64_t first;
    TRY(read_piece_arguments(client, args, &fd, &first));
    return describe(client, fd, NULL, first);
}

static struct error *send_piece(struct client *client, struct cursor *args)
{
    int fd;
    uint64_t index;
    TRY(read_piece_arguments(client, args, &fd, &index));
    AUTO_BUFFER struct buffer piece = { 0 };
    if (!read_piece(fd, index, &piece))
        return error_system(errno, "cannot read the file");
    buffer_add_char(&client->reply, 'F');
    reply_add_deflated(&client->reply, piece.data, piece.size);
    return NULL;
}

static const struct packet packets[] = {
    { "vFile:describe:", ERRNO_ERROR, .handle = describe_path },
    { "vFile:openas:", ERRNO_ERROR, .handle = open_as },
    { "vFile:digests:", ERRNO_ERROR, .handle = describe_rest },
    { "vFile:piece:", ERRNO_ERROR, .handle = send_piece },
    { 0 },
};

const struct packet_family relay_file_packets = { .packets = packets };
