#include "base/path.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"

char *path_without_dots(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct buffer tidy = { 0 };
    size_t removable = 0;
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        bool goes_up = strcmp(part, "..") == 0;
        if (goes_up && removable > 0) {
            buffer_truncate(&tidy, (size_t)((strrchr(tidy.data, '/') ?: tidy.data) - tidy.data));
            removable--;
        } else if (part == copy ? *part != '\0' : *part && strcmp(part, ".") != 0) {
            buffer_printf(&tidy, "%s%s", tidy.size || *path == '/' ? "/" : "", part);
            removable += !goes_up && strcmp(part, ".") != 0;
        }
    }
    return buffer_take(&tidy);
}

struct error *path_require_directory(const char *what, const char *path)
{
    struct stat status;
    if (!path)
        return NULL;
    if (stat(path, &status) != 0)
        return error_system(errno, "%s %s", what, path);
    return S_ISDIR(status.st_mode) ? NULL : error_system(ENOTDIR, "%s %s", what, path);
}

bool path_is_c_library(const char *path)
{
    static const char *const patterns[] = { "lib[cm].so*", "lib[cm]-[0-9]*", "libpthread[.-]*",
                                            "libc.musl-*", "ld-musl-*" };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], lbasename(path), 0) == 0)
            return true;
    }
    return false;
}
