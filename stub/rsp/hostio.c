/* Host I/O: the vFile packets, by which a client reads and writes files on the target's machine. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/alloc.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"

/* The protocol's errno values are Linux's, but for these. */
enum {
    WIRE_ENOSYS = 88,
    WIRE_ENAMETOOLONG = 91,
    WIRE_EUNKNOWN = 9999,
};

static int errno_to_wire(int errnum)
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

static struct error *succeed(struct buffer *reply, uint64_t result)
{
    buffer_printf(reply, "F%" PRIx64, result);
    return NULL;
}

static struct error *succeed_with(struct buffer *reply, const struct buffer *attachment)
{
    buffer_printf(reply, "F%zx;", attachment->size);
    reply_add_binary(reply, attachment->data, attachment->size);
    return NULL;
}

/* The protocol's struct stat: big-endian fields, cut to fixed sizes. */
static struct error *succeed_with_status(struct buffer *reply, const struct stat *status)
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
    AUTO_BUFFER struct buffer packed = { 0 };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (unsigned byte = fields[i].size; byte-- > 0;)
            buffer_add_char(&packed, (char)(fields[i].value >> 8 * byte));
    }
    return succeed_with(reply, &packed);
}

static struct error *set_viewpoint(struct files *files, struct cursor *args, struct buffer *reply)
{
    pid_t pid = (pid_t)cursor_hex_up_to(args, INT_MAX);
    TRY(cursor_check_end(args));
    files_set_viewpoint(files, pid);
    return succeed(reply, 0);
}

static struct error *open_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    cursor_expect(args, ",");
    int flags = read_open_flags(args);
    cursor_expect(args, ",");
    mode_t mode = (mode_t)(cursor_hex(args) & ACCESSPERMS);
    TRY(cursor_check_end(args));
    uint64_t handle;
    TRY(files_open(files, path, flags, mode, &handle));
    return succeed(reply, handle);
}

static struct error *close_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    uint64_t handle = cursor_hex(args);
    TRY(cursor_check_end(args));
    TRY(files_close(files, handle));
    return succeed(reply, 0);
}

static struct error *read_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    uint64_t handle = cursor_hex(args);
    cursor_expect(args, ",");
    uint64_t size = cursor_hex(args);
    cursor_expect(args, ",");
    uint64_t offset = cursor_hex(args);
    TRY(cursor_check_end(args));
    AUTO_BUFFER struct buffer bytes = { 0 };
    TRY(files_read(files, handle, offset, MIN(size, (uint64_t)REPLY_MAX_SIZE), &bytes));
    return succeed_with(reply, &bytes);
}

static struct error *write_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    uint64_t handle = cursor_hex(args);
    cursor_expect(args, ",");
    uint64_t offset = cursor_hex(args);
    cursor_expect(args, ",");
    AUTO_BUFFER struct buffer bytes = { 0 };
    cursor_binary(args, &bytes);
    TRY(cursor_check_end(args));
    size_t written;
    TRY(files_write(files, handle, offset, &bytes, &written));
    return succeed(reply, written);
}

static struct error *stat_handle(struct files *files, struct cursor *args, struct buffer *reply)
{
    uint64_t handle = cursor_hex(args);
    TRY(cursor_check_end(args));
    struct stat status;
    TRY(files_stat_handle(files, handle, &status));
    return succeed_with_status(reply, &status);
}

static struct error *stat_argument(const struct files *files, struct cursor *args, bool follow,
                                   struct stat *status)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    return files_stat(files, path, follow, status);
}

static struct error *stat_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    struct stat status;
    TRY(stat_argument(files, args, true, &status));
    return succeed_with_status(reply, &status);
}

static struct error *stat_link(struct files *files, struct cursor *args, struct buffer *reply)
{
    struct stat status;
    TRY(stat_argument(files, args, false, &status));
    return succeed_with_status(reply, &status);
}

static struct error *tell_size(struct files *files, struct cursor *args, struct buffer *reply)
{
    struct stat status;
    TRY(stat_argument(files, args, true, &status));
    return succeed(reply, (uint64_t)status.st_size);
}

static struct error *tell_mode(struct files *files, struct cursor *args, struct buffer *reply)
{
    struct stat status;
    TRY(stat_argument(files, args, true, &status));
    return succeed(reply, status.st_mode & ALLPERMS);
}

static struct error *tell_existence(struct files *files, struct cursor *args, struct buffer *reply)
{
    struct stat status;
    AUTO_ERROR struct error *error = stat_argument(files, args, true, &status);
    if (error && error->kind != ERROR_SYSTEM)
        return TAKE(error);
    buffer_add_text(reply, error ? "F,0" : "F,1");
    return NULL;
}

static struct error *read_link(struct files *files, struct cursor *args, struct buffer *reply)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    AUTO_BUFFER struct buffer text = { 0 };
    TRY(files_read_link(files, path, &text));
    return succeed_with(reply, &text);
}

static struct error *remove_file(struct files *files, struct cursor *args, struct buffer *reply)
{
    AUTO_FREE char *path = cursor_hex_string(args);
    TRY(cursor_check_end(args));
    TRY(files_unlink(files, path));
    return succeed(reply, 0);
}

typedef struct error *file_request(struct files *files, struct cursor *args, struct buffer *reply);

/* These packets report a failure as "F-1,ERRNO", not as an error reply. */
static struct error *serve(struct client *client, struct cursor *args, file_request *request)
{
    if (!client->files)
        client->files = files_new(client->control);
    AUTO_ERROR struct error *error = request(client->files, args, &client->reply);
    if (error)
        buffer_printf(&client->reply, "F-1,%x", errno_to_wire(error->errnum));
    return NULL;
}

#define FILE_HANDLER(request)                                                        \
    static struct error *serve_##request(struct client *client, struct cursor *args) \
    {                                                                                \
        return serve(client, args, request);                                         \
    }

FILE_HANDLER(set_viewpoint)
FILE_HANDLER(open_file)
FILE_HANDLER(close_file)
FILE_HANDLER(read_file)
FILE_HANDLER(write_file)
FILE_HANDLER(stat_handle)
FILE_HANDLER(stat_file)
FILE_HANDLER(stat_link)
FILE_HANDLER(read_link)
FILE_HANDLER(remove_file)
FILE_HANDLER(tell_size)
FILE_HANDLER(tell_mode)
FILE_HANDLER(tell_existence)

static void close_files(struct client *client)
{
    files_free(TAKE(client->files));
}

static const struct packet packets[] = {
    { "vFile:setfs:", .handle = serve_set_viewpoint },
    { "vFile:open:", .handle = serve_open_file },
    { "vFile:close:", .handle = serve_close_file },
    { "vFile:pread:", .handle = serve_read_file },
    { "vFile:pwrite:", .handle = serve_write_file },
    { "vFile:fstat:", .handle = serve_stat_handle },
    { "vFile:stat:", .handle = serve_stat_file },
    { "vFile:lstat:", .handle = serve_stat_link },
    { "vFile:readlink:", .handle = serve_read_link },
    { "vFile:unlink:", .handle = serve_remove_file },
    { "vFile:size:", .handle = serve_tell_size },
    { "vFile:mode:", .handle = serve_tell_mode },
    { "vFile:exists:", .handle = serve_tell_existence },
    { 0 },
};

const struct packet_family hostio_packets = { packets, .drop_client = close_files };
