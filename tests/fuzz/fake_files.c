#include <assert.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "tests/fuzz/fake.h"

/* It holds "root", for the client, and "task", which lists the threads. */
static char scratch[] = "/tmp/dwstub-fuzz-XXXXXX";
static int scratch_fd = -1;
static int root_fd = AT_FDCWD;
static struct input cached;

static const struct {
    const char *name, *text;
} proc_files[] = {
    { "maps", "1000-2000 r-xp 00000000 08:01 12 /program\n"
              "2000-3000 rw-p 00000000 00:00 0 \n"
              "3000-4000 r-xp 00000000 00:00 0 [vdso]\n"
              "4000-8000 rw-p 00000000 00:00 0 [stack]\n" },
    { "stat", "5242881 (a <\033\xff) t 1" },
    { "status", "Name:\ta\nTgid:\t5242881\nPPid:\t1\nTracerPid:\t0\nUid:\t0\nSeccomp:\t0\n" },
    { "comm", "a <\033\xff\n" },
    { "auxv", "" },
};

void *absent(void)
{
    errno = ENOENT;
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void)
{
    remove_tree(scratch);
}

static void make_scratch(void)
{
    scratch_fd = mkdtemp(scratch) ? open(scratch, O_PATH) : -1;
    assert(scratch_fd >= 0);
    atexit(remove_scratch);
    mkdirat(scratch_fd, "task", S_IRWXU);
    for (int i = 0; i < FAKE_THREAD_COUNT; i++) {
        AUTO_FREE char *name = xasprintf("task/%d", FAKE_PID + i);
        mkdirat(scratch_fd, name, S_IRWXU);
    }
}

void fake_files_begin(void)
{
    if (scratch_fd < 0)
        make_scratch();
    mkdirat(scratch_fd, "root", S_IRWXU);
    root_fd = openat(scratch_fd, "root", O_PATH);
    assert(root_fd >= 0);
}

char *fake_files_root(void)
{
    return xasprintf("%s/root", scratch);
}

void fake_files_end(void)
{
    AUTO_FREE char *root = fake_files_root();
    close(root_fd);
    root_fd = AT_FDCWD;
    remove_tree(root);
    cached = (struct input){ 0 };
}

void fake_files_put(const char *name, struct input contents)
{
    AUTO_CLOSE int fd = openat(root_fd, name, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    ssize_t written = write(fd, contents.bytes, contents.size);
    assert(written >= 0);
}

void fake_cache_hold(struct input contents)
{
    cached = contents;
}

/* A copy, so that the sanitizers see a read past its end. */
bool fake_cache_find(struct cache_key key UNUSED, struct cache_entry *entry)
{
    void *copy = cached.size ? xmemdup(cached.bytes, cached.size, cached.size) : NULL;
    *entry = (struct cache_entry){ copy, cached.size };
    return copy;
}

void fake_cache_entry_close(struct cache_entry *entry)
{
    free(entry->bytes);
    *entry = (struct cache_entry){ 0 };
}

/* Only the fake process's files under /proc exist, by their last component. */
int fake_open(const char *path, int flags UNUSED)
{
    const char *name = basename(path);
    bool is_ours = strncmp(path, "/proc/", strlen("/proc/")) == 0 &&
                   fake_thread_exists((pid_t)strtol(path + strlen("/proc/"), NULL, 10));
    if (is_ours && strcmp(name, "mem") == 0)
        return dup(fake_memory_fd());
    if (is_ours && strcmp(name, "exe") == 0)
        return open(fuzz_subject_path(), O_RDONLY);
    if (is_ours && (strcmp(name, "task") == 0 || strcmp(name, "root") == 0))
        return openat(scratch_fd, name, O_RDONLY);
    for (size_t i = 0; is_ours && i < COUNT_OF(proc_files); i++) {
        if (strcmp(name, proc_files[i].name) != 0)
            continue;
        AUTO_BUFFER struct buffer text = { 0 };
        buffer_add_text(&text, proc_files[i].text);
        fake_process_describe(name, &text);
        int fd = memfd_create(name, 0);
        ssize_t written = pwrite(fd, buffer_text(&text), text.size, 0);
        assert(written >= 0);
        return fd;
    }
    errno = ENOENT;
    return -1;
}

/* Each link reads as its own path, so the process seems to have a root of its own. */
ssize_t fake_readlink(const char *path, char *text, size_t size)
{
    size = MIN(size, strlen(path));
    memcpy(text, path, size);
    return (ssize_t)size;
}

/* `root` itself could be any directory, such as one named by --sysroot. */
struct error *confined_open(int root UNUSED, const char *path, int *fd)
{
    return rootpath_open(root_fd, path, fd);
}

struct error *confined_open_as(int root UNUSED, const char *path, int flags, mode_t mode, int *fd)
{
    return rootpath_open_as(root_fd, path, flags, mode, fd);
}

struct error *confined_locate(int root UNUSED, const char *path, bool follow,
                              struct rootpath *place)
{
    return rootpath_locate(root_fd, path, follow, place);
}

struct error *ignored_debug_file(const char *path UNUSED)
{
    return NULL;
}

ALIAS(fake_open_checked, fake_open);
ALIAS(absent_fopen, absent);
ALIAS(absent_opendir, absent);
ALIAS(absent_dlopen, absent);
ALIAS(absent_realpath, absent);
ALIAS(absent_realpath_checked, absent);
ALIAS(absent_fault_of_directory, absent);
ALIAS(absent_cache_store, absent);
ALIAS(absent_cache_begin, absent);
