#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/rootpath.h"
#include "tests/unit/unit.h"

/* A scratch directory that holds the file "secret" and, beside it, a root. */
struct tree {
    char path[32];
    int root;
};

static void put_file(int directory, const char *name, const char *text)
{
    AUTO_CLOSE int fd = openat(directory, name, O_WRONLY | O_CREAT, 0600);
    ck_assert_int_gt(dprintf(fd, "%s", text), 0);
}

static struct tree make_tree(void)
{
    static const char *const links[][2] = {
        { "/lib/real", "absolute" }, { "../secret", "escape" },  { "../../../lib", "lib/up" },
        { "loop", "loop" },          { "/lib/new", "dangling" },
    };
    struct tree tree = { .path = "/tmp/dwstub-root-XXXXXX" };
    ck_assert_ptr_nonnull(mkdtemp(tree.path));
    AUTO_CLOSE int outside = open(tree.path, O_PATH);
    put_file(outside, "secret", "outside");
    ck_assert_int_eq(mkdirat(outside, "root", 0700), 0);
    tree.root = openat(outside, "root", O_PATH);
    ck_assert_int_eq(mkdirat(tree.root, "lib", 0700), 0);
    ck_assert_int_eq(mkfifoat(tree.root, "fifo", 0600), 0);
    put_file(tree.root, "secret", "inside");
    put_file(tree.root, "lib/real", "real");
    for (size_t i = 0; i < COUNT_OF(links); i++)
        ck_assert_int_eq(symlinkat(links[i][0], tree.root, links[i][1]), 0);
    return tree;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

static void remove_tree(const struct tree *tree)
{
    close(tree->root);
    nftw(tree->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static const struct {
    const char *path, *contents;
    int errnum;
} cases[] = {
    { "/lib/real", "real", 0 },    { "lib//./real", "real", 0 },
    { "/absolute", "real", 0 },    { "/lib/up/up/real", "real", 0 },
    { "/../secret", "inside", 0 }, { "/lib/up/../../secret", "inside", 0 },
    { "/escape", "inside", 0 },    { "/loop", NULL, ELOOP },
    { "/fifo", NULL, ENODEV },     { "/lib/", NULL, EISDIR },
    { "/..", NULL, EISDIR },       { "/secret/", NULL, ENOTDIR },
    { "/dangling", NULL, ENOENT }, { "", NULL, ENOENT },
};

TEST_EACH(rootpath, paths_stay_inside_the_root, COUNT_OF(cases))
{
    CLEANUP(remove_tree) struct tree tree = make_tree();
    AUTO_CLOSE int fd;
    AUTO_ERROR struct error *error = rootpath_open(tree.root, cases[_i].path, &fd);
    ck_assert_int_eq(error ? error->errnum : 0, cases[_i].errnum);
    char text[16] = "";
    ck_assert_pstr_eq(read(fd, text, sizeof text - 1) > 0 ? text : NULL, cases[_i].contents);
}

TEST(rootpath, a_file_is_created_inside_the_root)
{
    CLEANUP(remove_tree) struct tree tree = make_tree();
    AUTO_CLOSE int fd;
    ASSERT_ERROR(rootpath_open_as(tree.root, "dangling", O_WRONLY | O_CREAT | O_EXCL, 0600, &fd),
                 ERROR_SYSTEM, "File exists");
    ASSERT_OK(rootpath_open_as(tree.root, "dangling", O_WRONLY | O_CREAT, 0600, &fd));
    ck_assert_int_eq(faccessat(tree.root, "lib/new", F_OK, 0), 0);
}

TEST(rootpath, without_a_root_a_fifo_is_still_refused)
{
    CLEANUP(remove_tree) struct tree tree = make_tree();
    AUTO_FREE char *path = xasprintf("%s/root/fifo", tree.path);
    int fd;
    ASSERT_ERROR(rootpath_open(AT_FDCWD, path, &fd), ERROR_INVALID, "not a regular file");
}
