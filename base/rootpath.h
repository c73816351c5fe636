/* Paths resolved inside a root directory, as a process whose root it is would see them: neither
 * ".." nor a symbolic link leads out of it, and a relative path starts at it.
 *
 * `root` is a descriptor of that directory (O_PATH will do), such as /proc/PID/root or a sysroot,
 * or AT_FDCWD for dwstub's own view of the file system. Errors carry an errno. */
#pragma once

#include <fcntl.h>
#include <limits.h>

#include "base/error.h"

/* Opens a regular file for reading. A FIFO, a device or a directory is refused unopened, with
 * ERROR_INVALID. *fd is -1 on failure. */
MUST_USE struct error *rootpath_open(int root, const char *path, int *fd);

/* Where a path leads, as arguments for a call such as fstatat. The file need not exist. */
struct rootpath {
    int directory; /* Negative where there is nothing to close. */
    char name[PATH_MAX];
    bool no_follow; /* The call must not follow `name` if it is, or has become, a link. */
};

/* Resolves `path`; a link in its last component only if `follow` is set. The caller closes
 * place->directory. */
MUST_USE struct error *rootpath_locate(int root, const char *path, bool follow,
                                       struct rootpath *place);

static inline void rootpath_close(const struct rootpath *place)
{
    cleanup_close(&place->directory);
}

#define AUTO_ROOTPATH CLEANUP(rootpath_close)

/* As rootpath_open, with the flags and mode of open(2). */
MUST_USE struct error *rootpath_open_as(int root, const char *path, int flags, mode_t mode,
                                        int *fd);
