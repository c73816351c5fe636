#include "base/cache_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/hash.h"
#include "base/macros.h"

#define DRAFT_SUFFIX ".draft"
#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define NAME_PATTERN "[a-z]*-" HEX_4 HEX_4 HEX_4 HEX_4

enum {
    DISK_RESERVE = 512 << 20, /* Left free, since the target may need the same disk. */
    MAX_ENTRIES = 2000,       /* Each store lists them all. */
};

static _Atomic uint64_t limit = CACHE_DEFAULT_LIMIT;

void cache_set_limit(uint64_t bytes)
{
    limit = bytes;
}

bool cache_is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Opens `name` in `parent`, unless that is another user's. Under sudo, HOME may still be the
 * caller's, and a directory of root's in it would keep its owner out. */
static int open_below(int parent, const char *name, int flags, bool may_create)
{
    struct stat status;
    if (parent < 0 || fstat(parent, &status) != 0 ||
        (status.st_uid != geteuid() && status.st_uid != 0))
        return -1;
    if (may_create)
        mkdirat(parent, name, 0700);
    return openat(parent, name, flags | O_DIRECTORY | O_CLOEXEC);
}

/* The directory of all programs' caches. Only its last component is ever made. */
static int open_caches(bool may_create)
{
    const char *given = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    AUTO_FREE char *path =
        given && given[0] == '/' ? xstrdup(given) : xasprintf("%s/.cache", home ?: ".");
    int caches = path[0] == '/' ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (caches >= 0 || path[0] != '/' || !may_create)
        return caches;
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    const char *name = strrchr(path, '/') + 1;
    AUTO_FREE char *above = xstrndup(path, (size_t)(name - path));
    AUTO_CLOSE int parent = open(above, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return open_below(parent, name, O_PATH, true);
}

int cache_directory_open(bool may_create)
{
    AUTO_CLOSE int caches = limit ? open_caches(may_create) : -1;
    if (caches < 0)
        return -1;
    AUTO_CLOSE int directory = open_below(caches, "dwstub", O_RDONLY | O_NOFOLLOW, may_create);
    struct stat status;
    bool is_ours = directory >= 0 && fstat(directory, &status) == 0 && cache_is_private(&status);
    return is_ours ? take_fd(&directory) : -1;
}

/* Two keys with one hash only replace each other. */
char *cache_file_name(struct cache_key key)
{
    return xasprintf("%s-%016" PRIx64, key.kind, hash_text(0, key.text));
}

int cache_draft_open(int directory, const char *name, char **draft)
{
    *draft = xasprintf("%s.%d.%" PRIx64 DRAFT_SUFFIX, name, gettid(), clock_ns(CLOCK_REALTIME));
    int fd = openat(directory, *draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        flock(fd, LOCK_EX | LOCK_NB);
    return fd;
}

/* A write past RLIMIT_FSIZE would not just fail: it would kill us. */
bool cache_has_room(int directory, uint64_t size, uint64_t written)
{
    struct rlimit largest;
    struct statvfs disk;
    return size <= limit && getrlimit(RLIMIT_FSIZE, &largest) == 0 && size <= largest.rlim_cur &&
           fstatvfs(directory, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= size - written + DISK_RESERVE;
}

struct listed {
    char name[64];
    uint64_t size;
    struct timespec last_use;
};

static int compare_times(struct timespec first, struct timespec second)
{
    return COMPARE(first.tv_sec, second.tv_sec) ?: COMPARE(first.tv_nsec, second.tv_nsec);
}

static int compare_last_uses(const void *first, const void *second)
{
    return compare_times(((const struct listed *)first)->last_use,
                         ((const struct listed *)second)->last_use);
}

static void remove_if_abandoned(int directory, const char *draft)
{
    AUTO_CLOSE int fd = openat(directory, draft, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK))
        unlinkat(directory, draft, 0);
}

/* Lists the entries, and removes abandoned drafts. Files with other names are not ours. */
static void survey(int directory, UT_array *entries)
{
    AUTO_CLOSE int fd = openat(directory, ".", O_RDONLY | O_CLOEXEC);
    DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;
    if (!stream)
        return;
    take_fd(&fd);
    for (const struct dirent *found; (found = readdir(stream));) {
        struct listed entry;
        struct stat status;
        if (fnmatch(NAME_PATTERN ".*" DRAFT_SUFFIX, found->d_name, 0) == 0) {
            remove_if_abandoned(directory, found->d_name);
        } else if (fnmatch(NAME_PATTERN, found->d_name, 0) == 0 &&
                   memccpy(entry.name, found->d_name, '\0', sizeof entry.name) &&
                   fstatat(directory, entry.name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            entry.size = (uint64_t)status.st_size;
            entry.last_use = status.st_atim;
            utarray_push_back(entries, &entry);
        }
    }
    closedir(stream);
}

/* The kernel's time of access is exact to a day, which is enough. Setting a time ourselves would
 * break the entry's seal. */
void cache_trim(int directory, const char *kept)
{
    AUTO_ARRAY UT_array entries = ARRAY_OF(struct listed);
    survey(directory, &entries);
    uint64_t total = 0;
    size_t count = utarray_len(&entries);
    ARRAY_EACH(const struct listed, entry, &entries)
        total += entry->size;
    if (count > 1)
        utarray_sort(&entries, compare_last_uses);
    ARRAY_EACH(const struct listed, entry, &entries) {
        if ((total <= limit && count <= MAX_ENTRIES) || strcmp(entry->name, kept) == 0)
            continue;
        AUTO_FREE char *seal = xasprintf("%s" CACHE_SEAL_SUFFIX, entry->name);
        unlinkat(directory, seal, 0);
        unlinkat(directory, entry->name, 0);
        total -= entry->size;
        count--;
    }
}
