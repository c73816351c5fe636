/* The files of the target's machine, as one client uses them. This is where --read-only is
 * enforced for them. Only regular files can be opened, so that no call waits for another process.
 * Every error carries an errno. */
#pragma once

#include "base/rootpath.h"
#include "stub/rsp/client.h"

struct open_file {
    int fd;            /* -1 in a free slot. */
    uint64_t read_end; /* The offset at which the last read ended. */
    uint64_t alias;    /* The handle that a relay has given it, or 0. */
};

/* `flags` and `mode` are those of open(2). */
MUST_USE struct error *files_open(struct client *client, const char *path, int flags, mode_t mode,
                                  uint64_t *handle);

/* Opens a file to read, as the process `viewpoint` would see it. The caller closes `fd`. */
MUST_USE struct error *files_open_for(struct client *client, pid_t viewpoint, const char *path,
                                      int *fd);

/* For a handle that is not open, one whose descriptor makes every call fail with EBADF. */
struct open_file *files_find(struct client *client, uint64_t handle);

void files_close_all(struct client *client);

/* As rootpath_locate, for a call that only looks. */
MUST_USE struct error *files_locate(const struct client *client, const char *path, bool follow,
                                    struct rootpath *place);

MUST_USE struct error *files_unlink(const struct client *client, const char *path);

/* A program's stdin, stdout and stderr. */
struct streams {
    int fds[3];
};

/* Each path is a regular file, /dev/null, or NULL for dwstub's own stream. Close `streams` even
 * after an error. */
MUST_USE struct error *streams_open(const struct control *control, char *const paths[3],
                                    struct streams *streams);
void streams_close(const struct streams *streams);
