#include "stub/session/foreign.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/path.h"

static const char *const library_names[] = {
    "libc.so*", "libc-[0-9]*",    "libm.so*",  "libpthread*", "ld-linux*",
    "ld-musl*", "libstdc++*",     "libc++*",   "libgcc_s*",   "libunwind*",
    "libstd-*", "lib[at]san.so*", "libubsan*", "\\[vdso]",    NULL,
};

static const char *const library_sources[] = {
    "/usr/include/*",       "/usr/lib/gcc/*",        "*/include/c++/*",
    "*/libstdc++-v3/*",     "*/lib/clang/*",         "/rustc/*",
    "/rust/deps/*",         "/usr/src/rustc-*",      "*/library/std/src/*",
    "*/library/core/src/*", "*/library/alloc/src/*", NULL,
};

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

/* A pattern may give a path, or only its last component. */
static bool is_listed(const struct foreign_code *foreign, const char *text)
{
    ARRAY_EACH(const char *const, pattern, &foreign->patterns) {
        if (fnmatch(*pattern, text, 0) == 0 || fnmatch(*pattern, lbasename(text), 0) == 0)
            return true;
    }
    return false;
}

bool module_is_foreign(const struct foreign_code *foreign, const struct module *module)
{
    const char *path = module_path(module);
    return (foreign->has_libraries && matches_any(library_names, lbasename(path))) ||
           is_listed(foreign, path);
}

/* It is the function's own file that counts, as a macro may bring lines of another into it. */
bool function_is_foreign(const struct foreign_code *foreign, struct module *module,
                         const struct function_scope *function)
{
    if (module_is_foreign(foreign, module) ||
        (function->name && is_listed(foreign, function->name)))
        return true;
    const char *file = function->position.file;
    if (function->scope_count) {
        Dwarf_Die die = function->scopes[function->scope_count - 1];
        file = die_declared_position(module, &die).file ?: file;
    }
    if (!file)
        return false;
    AUTO_FREE char *tidy = path_without_dots(file);
    return (foreign->has_libraries && matches_any(library_sources, tidy)) ||
           is_listed(foreign, tidy);
}

bool frame_is_foreign(const struct foreign_code *foreign, const struct frame *frame)
{
    struct function_scope function = { frame->function, frame->position, frame->scopes,
                                       frame->scope_count };
    return frame->module && function_is_foreign(foreign, frame->module, &function);
}
