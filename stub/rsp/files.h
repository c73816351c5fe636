/* The files of the target's machine, as one client uses them. This is where --read-only is
 * enforced for them. Only regular files can be opened, so that no call waits for another process.
 * Every error carries an errno. */
#pragma once

#include <sys/stat.h>

#include "stub/control/control.h"

enum {
    FILES_MAX_OPEN = 4096, /* gdb keeps every library open. */
};

struct files *files_new(const struct control *control);

/* Closes all that is open. Accepts NULL. */
void files_free(struct files *files);

/* From now on paths mean what they mean to this process, or to dwstub if it is 0. */
void files_set_viewpoint(struct files *files, pid_t pid);

/* `flags` and `mode` are those of open(2). */
MUST_USE struct error *files_open(struct files *files, const char *path, int flags, mode_t mode,
                                  uint64_t *handle);
MUST_USE struct error *files_close(struct files *files, uint64_t handle);

/* Appends at most `size` bytes, and none only at the end of the file. */
MUST_USE struct error *files_read(struct files *files, uint64_t handle, uint64_t offset,
                                  size_t size, struct buffer *out);
MUST_USE struct error *files_write(struct files *files, uint64_t handle, uint64_t offset,
                                   const struct buffer *bytes, size_t *written);
MUST_USE struct error *files_stat_handle(struct files *files, uint64_t handle, struct stat *status);

MUST_USE struct error *files_stat(const struct files *files, const char *path, bool follow,
                                  struct stat *status);
MUST_USE struct error *files_read_link(const struct files *files, const char *path,
                                       struct buffer *out);
MUST_USE struct error *files_unlink(const struct files *files, const char *path);

/* A program's stdin, stdout and stderr. */
struct streams {
    int fds[3];
};

/* Each path is a regular file, /dev/null, or NULL for dwstub's own stream. Close `streams` even
 * after an error. */
MUST_USE struct error *streams_open(const struct control *control, char *const paths[3],
                                    struct streams *streams);
void streams_close(const struct streams *streams);
