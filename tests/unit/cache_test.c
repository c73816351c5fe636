#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cache_directory.h"
#include "tests/unit/unit.h"

enum {
    SMALL = 1000,
    LARGE = 17 << 20, /* Sealed as soon as it is written. */
};

static const struct cache_key key = { "test", "one/../key" }, other = { "test", "other" };

/* A new XDG_CACHE_HOME, which is also the working directory. */
static char *enter_home(void)
{
    char *home = mkdtemp(xstrdup("/tmp/dwstub-cache-XXXXXX"));
    ck_assert(home && chdir(home) == 0 && setenv("XDG_CACHE_HOME", home, true) == 0);
    return home;
}

static int remove_file(const char *path, const struct stat *status UNUSED, int type UNUSED,
                       struct FTW *position UNUSED)
{
    return remove(path);
}

static void leave_home(char **home)
{
    nftw(*home, remove_file, 4, FTW_DEPTH | FTW_PHYS);
    free(*home);
}

#define IN_NEW_HOME CLEANUP(leave_home) char *home = enter_home()

static bool store(struct cache_key wanted, char fill, size_t size)
{
    AUTO_FREE char *bytes = memset(xmalloc(size), fill, size);
    return cache_store(wanted, bytes, size);
}

/* The byte that fills the entry, or 0 for a miss. */
static char find(struct cache_key wanted, size_t size)
{
    AUTO_CACHE_ENTRY struct cache_entry entry;
    if (!cache_find(wanted, &entry))
        return 0;
    const char *bytes = entry.bytes;
    ck_assert(entry.size == size && memcmp(bytes, bytes + 1, size - 1) == 0);
    return bytes[0];
}

static char *path_of(struct cache_key wanted)
{
    AUTO_FREE char *name = cache_file_name(wanted);
    return xasprintf("dwstub/%s", name);
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

TEST(cache, a_mapped_entry_outlasts_its_replacement)
{
    IN_NEW_HOME;
    struct cache_writer *writer = cache_begin(key, 0);
    ck_assert(cache_write(writer, "ab", 2) && cache_write(writer, "c", 2));
    ck_assert_int_eq(find(key, 4), 0);
    AUTO_CACHE_ENTRY struct cache_entry entry = { 0 };
    ck_assert(cache_commit(writer, &entry) && store(key, 'x', SMALL));
    ck_assert_str_eq(entry.bytes, "abc");
    ck_assert_int_eq(find(key, SMALL), 'x');
    ck_assert_int_eq(find(other, SMALL), 0);
}

TEST_EACH(cache, a_changed_byte_is_a_miss_even_with_the_old_dates, 2)
{
    IN_NEW_HOME;
    size_t size = _i ? LARGE : SMALL;
    ck_assert(store(key, 'x', size) && find(key, size) == 'x');
    ck_assert_int_eq(count_files("dwstub/*.seal"), _i);
    AUTO_FREE char *path = path_of(key);
    AUTO_CLOSE int fd = open(path, O_WRONLY);
    struct stat before;
    ck_assert(fstat(fd, &before) == 0 && pwrite(fd, "y", 1, (off_t)size / 2) == 1);
    futimens(fd, (struct timespec[]){ before.st_atim, before.st_mtim });
    ck_assert_int_eq(find(key, size), 0);
    ck_assert(store(key, 'z', size) && find(key, size) == 'z');
}

TEST(cache, a_cut_or_misplaced_entry_is_a_miss)
{
    IN_NEW_HOME;
    AUTO_FREE char *path = path_of(key), *other_path = path_of(other);
    ck_assert(store(other, 'x', SMALL) && rename(other_path, path) == 0);
    ck_assert_int_eq(find(key, SMALL), 0);
    ck_assert(store(key, 'x', SMALL));
    for (off_t size = SMALL + 20; size >= 0; size -= 10)
        ck_assert(truncate(path, size) == 0 && find(key, SMALL) == 0);
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0 && find(key, SMALL) == 0);
}

TEST(cache, what_others_can_write_is_not_used)
{
    IN_NEW_HOME;
    AUTO_FREE char *path = path_of(key);
    ck_assert(store(key, 'x', SMALL));
    const char *const paths[] = { path, "dwstub", "." };
    for (size_t i = 0; i < 2; i++) {
        ck_assert(chmod(paths[i], 0720) == 0 && find(key, SMALL) == 0);
        ck_assert(chmod(paths[i], 0700) == 0 && find(key, SMALL) == 'x');
    }
    for (size_t i = 0; i < COUNT_OF(paths) && geteuid() == 0; i++) {
        ck_assert(chown(paths[i], 1, 0) == 0 && find(key, SMALL) == 0);
        ck_assert(i == 0 || !store(key, 'y', SMALL));
        ck_assert(chown(paths[i], 0, 0) == 0 && find(key, SMALL) == 'x');
    }
}

TEST(cache, the_longest_unused_makes_room)
{
    IN_NEW_HOME;
    const struct cache_key third = { "test", "third" };
    cache_set_limit(5 * SMALL / 2);
    ck_assert(store(key, 'a', SMALL) && store(other, 'b', SMALL));
    AUTO_FREE char *path = path_of(other);
    utimensat(AT_FDCWD, path, (struct timespec[2]){ { .tv_sec = 1 } }, 0);
    ck_assert(store(third, 'c', SMALL) && !store(other, 'd', (size_t)3 * SMALL));
    ck_assert(find(key, SMALL) == 'a' && find(other, SMALL) == 0 && find(third, SMALL) == 'c');
    cache_set_limit(0);
    ck_assert(!find(key, SMALL) && !store(key, 'e', 0));
}

TEST(cache, a_write_that_cannot_finish_leaves_nothing)
{
    IN_NEW_HOME;
    static const char bytes[100 * SMALL];
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ sizeof bytes, sizeof bytes });
    struct cache_writer *writer = cache_begin(key, 1);
    ck_assert(cache_write(writer, bytes, SMALL) && !cache_write(writer, bytes, sizeof bytes));
    ck_assert(!cache_commit(writer, NULL));
    ck_assert_int_eq(count_files("dwstub/*"), 0);
}

TEST(cache, only_a_dead_writers_draft_is_removed)
{
    IN_NEW_HOME;
    if (fork() == 0)
        _exit(!cache_begin(key, 1));
    wait(NULL);
    struct cache_writer *writer = cache_begin(key, 1);
    ck_assert_int_eq(count_files("dwstub/*.draft"), 2);
    ck_assert(store(other, 'x', SMALL));
    ck_assert_int_eq(count_files("dwstub/*.draft"), 1);
    ck_assert(cache_write(writer, "yy", 2) && cache_commit(writer, NULL) && find(key, 2) == 'y');
}
