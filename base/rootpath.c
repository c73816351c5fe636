/* The walk is done by hand because openat2's RESOLVE_IN_ROOT needs Linux 5.6, and because the
 * seccomp profiles of many containers refuse it. */
#include "base/rootpath.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"

enum {
    MAX_LINKS = 40, /* As in the kernel. */
    MAX_DEPTH = 128,
};

/* ".." goes back along `directories`, so moving a directory mid-walk is no way out of the root. */
struct walk {
    int directories[MAX_DEPTH]; /* The first is the root, which is borrowed. */
    size_t depth;
    unsigned links;
    struct buffer rest; /* What remains of the path. */
};

static void climb_to(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->directories[walk->depth--]);
}

static void walk_free(struct walk *walk)
{
    climb_to(walk, 0);
    buffer_free(&walk->rest);
}

/* Functions that return int give 0 or an errno. */
static int enter(struct walk *walk, const char *name)
{
    if (walk->depth + 1 == MAX_DEPTH)
        return ENAMETOOLONG;
    int fd =
        openat(walk->directories[walk->depth], name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    walk->directories[++walk->depth] = fd;
    return 0;
}

/* If `name` is a link, puts its text before the rest of the path. */
static bool expand_link(struct walk *walk, const char *name)
{
    char text[PATH_MAX];
    ssize_t size = readlinkat(walk->directories[walk->depth], name, text, sizeof text);
    if (size <= 0)
        return false;
    if (text[0] == '/')
        climb_to(walk, 0);
    struct buffer rest = { 0 };
    buffer_add(&rest, text, (size_t)size);
    buffer_add(&rest, walk->rest.data, walk->rest.size);
    buffer_free(&walk->rest);
    walk->rest = rest;
    return true;
}

/* Takes the next component off the path; "." once only slashes remain. */
static void take_component(struct buffer *rest, char name[PATH_MAX])
{
    size_t start = strspn(rest->data, "/");
    size_t size = strcspn(rest->data + start, "/");
    snprintf(name, PATH_MAX, "%.*s", size ? (int)size : 1, size ? rest->data + start : ".");
    buffer_consume(rest, start + size);
}

static int walk_to_last_component(struct walk *walk, bool follow, char name[PATH_MAX])
{
    while (walk->rest.size > 0) {
        take_component(&walk->rest, name);
        bool last = walk->rest.size == 0;
        if (strcmp(name, "..") == 0) {
            climb_to(walk, walk->depth > 0 ? walk->depth - 1 : 0);
            name[1] = '\0';
        } else if ((follow || !last) && expand_link(walk, name)) {
            if (++walk->links > MAX_LINKS)
                return ELOOP;
        } else if (!last && strcmp(name, ".") != 0) {
            int errnum = enter(walk, name);
            if (errnum)
                return errnum;
        }
    }
    return 0;
}

static int locate(int root, const char *path, bool follow, struct rootpath *place)
{
    place->directory = AT_FDCWD;
    place->no_follow = !follow || root != AT_FDCWD;
    if (!path[0])
        return ENOENT;
    if (snprintf(place->name, sizeof place->name, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (root == AT_FDCWD)
        return 0;

    CLEANUP(walk_free) struct walk walk = { .directories = { root } };
    buffer_add_text(&walk.rest, path);
    int errnum = walk_to_last_component(&walk, follow, place->name);
    if (errnum)
        return errnum;
    place->directory = fcntl(walk.directories[walk.depth], F_DUPFD_CLOEXEC, 0);
    return place->directory < 0 ? errno : 0;
}

static struct error *cannot_open(int errnum, const char *path)
{
    return error_system(errnum, "cannot open %s", path);
}

struct error *rootpath_locate(int root, const char *path, bool follow, struct rootpath *place)
{
    int errnum = locate(root, path, follow, place);
    return errnum ? cannot_open(errnum, path) : NULL;
}

/* Opens the very file that `handle`, an O_PATH descriptor, refers to, if it is a regular one. */
static struct error *reopen_regular(int handle, const char *path, int flags, int *fd)
{
    struct stat status;
    if (fstat(handle, &status) < 0)
        return cannot_open(errno, path);
    if (!S_ISREG(status.st_mode)) {
        struct error *error = error_new(ERROR_INVALID, "%s is not a regular file", path);
        error->errnum = S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
        return error;
    }
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, another process's lease on the file would hold up the call. */
    *fd = open(link, (flags & ~O_CREAT) | O_NONBLOCK | O_CLOEXEC);
    return *fd < 0 ? cannot_open(errno, path) : NULL;
}

struct error *rootpath_open_as(int root, const char *path, int flags, mode_t mode, int *fd)
{
    *fd = -1;
    AUTO_ROOTPATH struct rootpath place;
    TRY(rootpath_locate(root, path, !(flags & O_EXCL), &place));
    if (flags & O_CREAT) {
        *fd = openat(place.directory, place.name, flags | O_EXCL | O_CLOEXEC, mode);
        if (*fd >= 0)
            return NULL;
        if (errno != EEXIST || flags & O_EXCL)
            return cannot_open(errno, path);
    }
    int no_follow = place.no_follow ? O_NOFOLLOW : 0;
    AUTO_CLOSE int handle = openat(place.directory, place.name, O_PATH | O_CLOEXEC | no_follow);
    return handle < 0 ? cannot_open(errno, path) : reopen_regular(handle, path, flags, fd);
}

struct error *rootpath_open(int root, const char *path, int *fd)
{
    return rootpath_open_as(root, path, O_RDONLY, 0, fd);
}
