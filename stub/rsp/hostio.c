/* Host I/O: the vFile packets, by which a client reads and writes files on the target's machine. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "protocol/rsp/file_description.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"

/* gdb fills its cache with a whole packet wherever it reads, which on a slow link is worth it only
 * if it goes on from there. */
enum {
    READ_SIZE_AFTER_SEEK = 32 * 1024
};

/* lldb adds flags of its own in the top bits, which do not matter here. */
static int read_open_flags(struct cursor *args)
{
    static const struct {
        uint64_t wire;
        int host;
    } known[] = { { 0x1, O_WRONLY },  { 0x2, O_RDWR },    { 0x8, O_APPEND },
                  { 0x200, O_CREAT }, { 0x400, O_TRUNC }, { 0x800, O_EXCL } };
    uint64_t wire = cursor_hex_up_to(args, UINT32_MAX) & 0x0fffffff;
    int flags = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        flags |= wire & known[i].wire ? known[i].host : 0;
        wire &= ~known[i].wire;
    }
    if (wire || (flags & O_ACCMODE) == O_ACCMODE)
        cursor_fail(args);
    return flags;
}

static struct error *succeed(struct client *client, uint64_t result)
{
    buffer_printf(&client->reply, "F%" PRIx64, result);
    return NULL;
}

static struct error *succeed_with(struct client *client, const void *attachment, size_t size)
{
    reply_add_attachment(&client->reply, attachment, size);
    return NULL;
}

static struct error *succeed_with_status(struct client *client, const struct stat *status)
{
    struct file_status packed = file_status_of(status);
    return succeed_with(client, packed.bytes, sizeof packed.bytes);
}

static struct error *set_viewpoint(struct client *client, struct cursor *args)
{
    pid_t pid = (pid_t)cursor_hex_up_to(args, INT_MAX);
    TRY(cursor_check_end(args));
    client->file_viewpoint = pid;
    return succeed(client, 0);
}

static struct error *open_file(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    cursor_expect(args, ",");
    int flags = read_open_flags(args);
    cursor_expect(args, ",");
    mode_t mode = (mode_t)(cursor_hex(args) & ACCESSPERMS);
    TRY(cursor_check_end(args));
    uint64_t handle;
    TRY(files_open(client, path, flags, mode, &handle));
    return succeed(client, handle);
}

static struct error *close_file(struct client *client, struct cursor *args)
{
    struct open_file *file = files_find(client, cursor_hex(args));
    TRY(cursor_check_end(args));
    if (close(take_fd(&file->fd)) < 0)
        return error_system(errno, "cannot close the file");
    return succeed(client, 0);
}

static struct error *read_file(struct client *client, struct cursor *args)
{
    struct open_file *file = files_find(client, cursor_hex_before(args, ","));
    uint64_t size = cursor_hex_before(args, ",");
    uint64_t offset = cursor_hex(args);
    TRY(cursor_check_end(args));
    size = MIN(size, offset == file->read_end ? REPLY_MAX_SIZE : (size_t)READ_SIZE_AFTER_SEEK);
    AUTO_FREE char *bytes = xmalloc(size);
    ssize_t got = pread(file->fd, bytes, size, (off_t)offset);
    if (got < 0)
        return error_system(errno, "cannot read the file");
    file->read_end = offset + (size_t)got;
    return succeed_with(client, bytes, (size_t)got);
}

static struct error *write_file(struct client *client, struct cursor *args)
{
    const struct open_file *file = files_find(client, cursor_hex_before(args, ","));
    uint64_t offset = cursor_hex_before(args, ",");
    AUTO_BUFFER struct buffer bytes = { 0 };
    cursor_binary(args, &bytes);
    TRY(cursor_check_end(args));
    ssize_t written = pwrite(file->fd, buffer_text(&bytes), bytes.size, (off_t)offset);
    if (written < 0)
        return error_system(errno, "cannot write the file");
    return succeed(client, (uint64_t)written);
}

static struct error *stat_handle(struct client *client, struct cursor *args)
{
    const struct open_file *file = files_find(client, cursor_hex(args));
    TRY(cursor_check_end(args));
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return error_system(errno, "cannot examine the file");
    return succeed_with_status(client, &status);
}

/* What is asked about a path. */
enum question {
    ASK_STATUS,
    ASK_LINK_STATUS,
    ASK_SIZE,
    ASK_MODE,
};

static struct error *stat_argument(struct client *client, struct cursor *args, struct stat *status)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    AUTO_ROOTPATH struct rootpath place;
    TRY(files_locate(client, path, client->packet->variant != ASK_LINK_STATUS, &place));
    if (fstatat(place.directory, place.name, status, place.no_follow ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return error_system(errno, "cannot examine %s", path);
    return NULL;
}

static struct error *stat_file(struct client *client, struct cursor *args)
{
    struct stat status = { 0 };
    TRY(stat_argument(client, args, &status));
    if (client->packet->variant == ASK_SIZE)
        return succeed(client, (uint64_t)status.st_size);
    if (client->packet->variant == ASK_MODE)
        return succeed(client, status.st_mode & ALLPERMS);
    return succeed_with_status(client, &status);
}

static struct error *tell_existence(struct client *client, struct cursor *args)
{
    struct stat status;
    AUTO_ERROR struct error *error = stat_argument(client, args, &status);
    if (error && error->kind != ERROR_SYSTEM)
        return TAKE(error);
    buffer_add_text(&client->reply, error ? "F,0" : "F,1");
    return NULL;
}

static struct error *read_link(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    AUTO_ROOTPATH struct rootpath place;
    TRY(files_locate(client, path, false, &place));
    char text[PATH_MAX];
    ssize_t size = readlinkat(place.directory, place.name, text, sizeof text);
    if (size < 0)
        return error_system(errno, "cannot read the link %s", path);
    return succeed_with(client, text, (size_t)size);
}

static struct error *remove_file(struct client *client, struct cursor *args)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    TRY(files_unlink(client, path));
    return succeed(client, 0);
}

static const struct packet packets[] = {
    { "vFile:setfs:", ERRNO_ERROR, .handle = set_viewpoint },
    { "vFile:open:", ERRNO_ERROR, .handle = open_file },
    { "vFile:close:", ERRNO_ERROR, .handle = close_file },
    { "vFile:pread:", ERRNO_ERROR, .handle = read_file },
    { "vFile:pwrite:", ERRNO_ERROR, .handle = write_file },
    { "vFile:fstat:", ERRNO_ERROR, .handle = stat_handle },
    { "vFile:stat:", ERRNO_ERROR, stat_file, .variant = ASK_STATUS },
    { "vFile:lstat:", ERRNO_ERROR, stat_file, .variant = ASK_LINK_STATUS },
    { "vFile:size:", ERRNO_ERROR, stat_file, .variant = ASK_SIZE },
    { "vFile:mode:", ERRNO_ERROR, stat_file, .variant = ASK_MODE },
    { "vFile:exists:", ERRNO_ERROR, tell_existence, .variant = ASK_STATUS },
    { "vFile:readlink:", ERRNO_ERROR, .handle = read_link },
    { "vFile:unlink:", ERRNO_ERROR, .handle = remove_file },
    { 0 },
};

const struct packet_family hostio_packets = { packets, .drop_client = files_close_all };
