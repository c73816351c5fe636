/* Paths as users and compilers write them. */
#pragma once

#include "base/error.h"

/* `path` without doubled slashes, inner "." and the ".." that undo a component, for the caller to
 * free. Only its text is looked at: the file need not be on this machine. */
char *path_without_dots(const char *path);

/* An error that reads "WHAT PATH: CAUSE", unless `path` is a directory or NULL. */
MUST_USE struct error *path_require_directory(const char *what, const char *path);

/* Whether this is a file of glibc's or musl's C library, as its name tells. */
bool path_is_c_library(const char *path);
