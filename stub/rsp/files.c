#include "stub/rsp/files.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/rootpath.h"
#include "stub/linux/procfs.h"

enum {
    /* Descriptors that a client's files cannot take: a detach must never run out. */
    RESERVED_DESCRIPTORS = 64,
    /* gdb fills its cache with a whole packet wherever it reads, which on a slow link is worth it
     * only if it goes on from there. */
    READ_SIZE_AFTER_SEEK = 32 * 1024,
};

struct open_file {
    int fd;            /* -1 in a free slot. */
    uint64_t read_end; /* The offset at which the last read ended. */
};

struct files {
    const struct control *control;
    pid_t viewpoint;
    UT_array open; /* struct open_file, by handle */
};

/* A path, and the root that it is to be resolved in. */
struct rooted {
    int root;
    const char *path;
};

static void rooted_close(const struct rooted *rooted)
{
    cleanup_close(&rooted->root);
}

#define AUTO_ROOTED CLEANUP(rooted_close)

struct files *files_new(const struct control *control)
{
    struct files *files = NEW(struct files);
    *files = (struct files){ .control = control, .open = ARRAY_OF(struct open_file) };
    return files;
}

void files_free(struct files *files)
{
    if (!files)
        return;
    ARRAY_EACH(struct open_file, file, &files->open)
        cleanup_close(&file->fd);
    array_free(&files->open);
    free(files);
}

void files_set_viewpoint(struct files *files, pid_t pid)
{
    files->viewpoint = pid;
}

static bool shares_with_us(pid_t tid, const char *name)
{
    AUTO_FREE char *ours = procfs_read_link(getpid(), name);
    AUTO_FREE char *theirs = procfs_read_link(tid, name);
    return ours && theirs ? strcmp(ours, theirs) == 0 : ours == theirs;
}

static struct error *find_root(const struct files *files, const char *path, struct rooted *rooted)
{
    *rooted = (struct rooted){ AT_FDCWD, path };
    if (files->viewpoint == 0)
        return NULL;
    const struct process *process = control_find_process(files->control, files->viewpoint);
    pid_t tid = process ? process_live_tid(process) : files->viewpoint;
    if (shares_with_us(tid, "ns/mnt") && shares_with_us(tid, "root"))
        return NULL;
    rooted->root = procfs_open(tid, "root", O_PATH | O_DIRECTORY);
    if (rooted->root < 0)
        return error_system(errno, "cannot reach the files of process %d", files->viewpoint);

    /* After a chroot, the loader names files from inside the root, but /proc from outside. */
    AUTO_FREE char *prefix = procfs_read_link(tid, "root");
    if (prefix && strncmp(path, prefix, strlen(prefix)) == 0 && path[strlen(prefix)] == '/')
        rooted->path += strlen(prefix);
    return NULL;
}

static struct error *locate(const struct files *files, const char *path, bool follow,
                            struct rootpath *place)
{
    place->directory = AT_FDCWD;
    AUTO_ROOTED struct rooted rooted;
    TRY(find_root(files, path, &rooted));
    return rootpath_locate(rooted.root, rooted.path, follow, place);
}

static struct error *check_writable(const struct control *control)
{
    if (!control->read_only)
        return NULL;
    struct error *error = error_new(ERROR_DENIED, "files cannot be changed under --read-only");
    error->errnum = EROFS;
    return error;
}

static struct open_file *find_open(struct files *files, uint64_t handle)
{
    struct open_file *file = utarray_eltptr(&files->open, handle);
    return file && file->fd >= 0 ? file : NULL;
}

static struct error *not_open(void)
{
    return error_system(EBADF, "no such open file");
}

static struct error *find_free_slot(struct files *files, uint64_t *handle)
{
    *handle = 0;
    ARRAY_EACH(struct open_file, file, &files->open) {
        if (file->fd < 0)
            return NULL;
        ++*handle;
    }
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    if (*handle >= FILES_MAX_OPEN || *handle + RESERVED_DESCRIPTORS >= limit.rlim_cur)
        return error_system(EMFILE, "cannot open another file");
    utarray_push_back(&files->open, &(struct open_file){ .fd = -1 });
    return NULL;
}

struct error *files_open(struct files *files, const char *path, int flags, mode_t mode,
                         uint64_t *handle)
{
    if (flags != O_RDONLY)
        TRY(check_writable(files->control));
    TRY(find_free_slot(files, handle));
    AUTO_ROOTED struct rooted rooted;
    TRY(find_root(files, path, &rooted));
    struct open_file *file = ARRAY_AT(struct open_file, &files->open, *handle);
    file->read_end = UINT64_MAX;
    return rootpath_open_as(rooted.root, rooted.path, flags, mode, &file->fd);
}

struct error *files_close(struct files *files, uint64_t handle)
{
    struct open_file *file = find_open(files, handle);
    if (!file)
        return not_open();
    return close(take_fd(&file->fd)) < 0 ? error_system(errno, "cannot close the file") : NULL;
}

struct error *files_read(struct files *files, uint64_t handle, uint64_t offset, size_t size,
                         struct buffer *out)
{
    struct open_file *file = find_open(files, handle);
    if (!file)
        return not_open();
    if (offset != file->read_end)
        size = MIN(size, (size_t)READ_SIZE_AFTER_SEEK);
    size_t start = out->size;
    ssize_t got = pread(file->fd, buffer_extend(out, size), size, (off_t)offset);
    buffer_truncate(out, start + (size_t)MAX(got, 0));
    if (got < 0)
        return error_system(errno, "cannot read the file");
    file->read_end = offset + (size_t)got;
    return NULL;
}

struct error *files_write(struct files *files, uint64_t handle, uint64_t offset,
                          const struct buffer *bytes, size_t *written)
{
    struct open_file *file = find_open(files, handle);
    if (!file)
        return not_open();
    ssize_t size = pwrite(file->fd, buffer_text(bytes), bytes->size, (off_t)offset);
    *written = (size_t)MAX(size, 0);
    return size < 0 ? error_system(errno, "cannot write the file") : NULL;
}

struct error *files_stat_handle(struct files *files, uint64_t handle, struct stat *status)
{
    struct open_file *file = find_open(files, handle);
    if (!file)
        return not_open();
    return fstat(file->fd, status) < 0 ? error_system(errno, "cannot examine the file") : NULL;
}

struct error *files_stat(const struct files *files, const char *path, bool follow,
                         struct stat *status)
{
    AUTO_ROOTPATH struct rootpath place;
    TRY(locate(files, path, follow, &place));
    if (fstatat(place.directory, place.name, status, place.no_follow ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return error_system(errno, "cannot examine %s", path);
    return NULL;
}

struct error *files_read_link(const struct files *files, const char *path, struct buffer *out)
{
    AUTO_ROOTPATH struct rootpath place;
    TRY(locate(files, path, false, &place));
    char text[PATH_MAX];
    ssize_t size = readlinkat(place.directory, place.name, text, sizeof text);
    if (size < 0)
        return error_system(errno, "cannot read the link %s", path);
    buffer_add(out, text, (size_t)size);
    return NULL;
}

struct error *files_unlink(const struct files *files, const char *path)
{
    TRY(check_writable(files->control));
    AUTO_ROOTPATH struct rootpath place;
    TRY(locate(files, path, false, &place));
    if (unlinkat(place.directory, place.name, 0) < 0)
        return error_system(errno, "cannot remove %s", path);
    return NULL;
}

static struct error *open_stream(const char *path, int flags, int *fd)
{
    if (strcmp(path, "/dev/null") != 0)
        return rootpath_open_as(AT_FDCWD, path, flags, DEFFILEMODE, fd);
    *fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return *fd < 0 ? error_system(errno, "cannot open /dev/null") : NULL;
}

/* Both outputs append, so that they can be one file. */
struct error *streams_open(const struct control *control, char *const paths[3],
                           struct streams *streams)
{
    *streams = (struct streams){ { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO } };
    for (size_t i = 0; i < COUNT_OF(streams->fds); i++) {
        if (!paths[i])
            continue;
        TRY(check_writable(control));
        int flags = i == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
        TRY(open_stream(paths[i], flags, &streams->fds[i]));
    }
    return NULL;
}

void streams_close(const struct streams *streams)
{
    for (size_t i = 0; i < COUNT_OF(streams->fds); i++) {
        if (streams->fds[i] > STDERR_FILENO)
            close(streams->fds[i]);
    }
}
