#include "stub/rsp/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "protocol/rsp/file_description.h"
#include "stub/linux/procfs.h"

enum {
    /* Descriptors that a client's files cannot take: a detach must never run out. */
    RESERVED_DESCRIPTORS = 64,
    FILES_MAX_OPEN = 4096, /* gdb keeps every library open. */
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

void files_close_all(struct client *client)
{
    ARRAY_EACH(struct open_file, file, &client->open_files)
        cleanup_close(&file->fd);
    array_free(&client->open_files);
}

/* Such a name is given to clients for a deleted file. It is in our /proc, not in the target's. */
static bool is_link_to_mapped_file(const struct client *client, const char *path)
{
    char pid[sizeof "4194304"];
    int end = 0;
    if (sscanf(path, "/proc/%7[0-9]/exe%n", pid, &end) == 1 && !end)
        (void)!sscanf(path, "/proc/%7[0-9]/map_files/%*[0-9a-f-]%n", pid, &end);
    return end && !path[end] && control_find_thread(client->control, (pid_t)strtol(pid, NULL, 10));
}

static struct error *find_root(const struct client *client, const char *path, struct rooted *rooted)
{
    *rooted = (struct rooted){ AT_FDCWD, path };
    if (client->file_viewpoint == 0 || is_link_to_mapped_file(client, path))
        return NULL;
    const struct process *process = control_find_process(client->control, client->file_viewpoint);
    pid_t tid = process ? process_live_tid(process) : client->file_viewpoint;
    if (procfs_link_is_like_ours(tid, "ns/mnt") && procfs_link_is_like_ours(tid, "root"))
        return NULL;
    rooted->root = procfs_open(tid, "root", O_PATH | O_DIRECTORY);
    if (rooted->root < 0)
        return error_system(errno, "cannot reach the files of process %d", client->file_viewpoint);

    /* After a chroot, the loader names files from inside the root, but /proc from outside. */
    AUTO_FREE char *prefix = procfs_read_link(tid, "root");
    if (prefix && strncmp(path, prefix, strlen(prefix)) == 0 && path[strlen(prefix)] == '/')
        rooted->path += strlen(prefix);
    return NULL;
}

struct error *files_locate(const struct client *client, const char *path, bool follow,
                           struct rootpath *place)
{
    place->directory = AT_FDCWD;
    AUTO_ROOTED struct rooted rooted;
    TRY(find_root(client, path, &rooted));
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

struct open_file *files_find(struct client *client, uint64_t handle)
{
    static struct open_file none = { .fd = -1 };
    if (handle < FIRST_RELAY_HANDLE)
        return utarray_eltptr(&client->open_files, handle) ?: &none;
    ARRAY_EACH(struct open_file, file, &client->open_files) {
        if (file->fd >= 0 && file->alias == handle)
            return file;
    }
    return &none;
}

static struct error *find_free_slot(struct client *client, uint64_t *handle)
{
    *handle = 0;
    ARRAY_EACH(struct open_file, file, &client->open_files) {
        if (file->fd < 0)
            return NULL;
        ++*handle;
    }
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    if (*handle >= FILES_MAX_OPEN || *handle + RESERVED_DESCRIPTORS >= limit.rlim_cur)
        return error_system(EMFILE, "cannot open another file");
    utarray_push_back(&client->open_files, &(struct open_file){ .fd = -1 });
    return NULL;
}

struct error *files_open(struct client *client, const char *path, int flags, mode_t mode,
                         uint64_t *handle)
{
    if (flags != O_RDONLY)
        TRY(check_writable(client->control));
    TRY(find_free_slot(client, handle));
    AUTO_ROOTED struct rooted rooted;
    TRY(find_root(client, path, &rooted));
    struct open_file *file = ARRAY_AT(struct open_file, &client->open_files, *handle);
    *file = (struct open_file){ .fd = -1, .read_end = UINT64_MAX };
    return rootpath_open_as(rooted.root, rooted.path, flags, mode, &file->fd);
}

struct error *files_open_for(struct client *client, pid_t viewpoint, const char *path, int *fd)
{
    uint64_t handle;
    pid_t chosen = client->file_viewpoint;
    client->file_viewpoint = viewpoint;
    struct error *error = files_open(client, path, O_RDONLY, 0, &handle);
    client->file_viewpoint = chosen;
    if (!error)
        *fd = take_fd(&files_find(client, handle)->fd);
    return error;
}

struct error *files_unlink(const struct client *client, const char *path)
{
    TRY(check_writable(client->control));
    AUTO_ROOTPATH struct rootpath place;
    TRY(files_locate(client, path, false, &place));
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
