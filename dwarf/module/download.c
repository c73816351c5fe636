#include "dwarf/module/download.h"

#include "dwarf/module/module_private.h"

static bool is_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/alloc.h"

/* libdebuginfod brings curl and thirty more libraries with it, so it is loaded only on need. */
#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct download {
    void *library;
    debuginfod_client *client;
    struct module *module;
};

/* The download that this thread is waiting for. */
static __thread const struct download *current;

static int show_progress(debuginfod_client *client UNUSED, long done, long total)
{
    const char *name = lbasename(module_path(current->module));
    AUTO_FREE char *activity =
        total > 0 ? xasprintf("downloading a file for %s: %ld%%", name, done * 100 / total)
                  : xasprintf("asking debuginfod about %s", name);
    module_show_progress(current->module, activity);
    return 0;
}

int download_file(struct module *module, const struct build_id *id, enum file_role role)
{
    if (!is_wanted())
        return -1;
    struct download download = { dlopen(DEBUGINFOD_SONAME, RTLD_NOW), .module = module };
    if (download.library)
        download.client = LIBRARY_FUNCTION(download.library, debuginfod_begin)();
    if (!download.client) {
        modules_warn(module->set, "DEBUGINFOD_URLS is set, but " DEBUGINFOD_SONAME
                                  " is missing or a dummy; install the package libdebuginfod1");
        return -1;
    }
    current = &download;
    LIBRARY_FUNCTION(download.library, debuginfod_set_progressfn)(download.client, show_progress);
    __auto_type find = role == FILE_DEBUG
                           ? LIBRARY_FUNCTION(download.library, debuginfod_find_debuginfo)
                           : LIBRARY_FUNCTION(download.library, debuginfod_find_executable);
    int fd = find(download.client, id->bytes, (int)id->size, NULL);
    LIBRARY_FUNCTION(download.library, debuginfod_end)(download.client);
    current = NULL;
    module_show_progress(module, NULL);
    if (fd < 0 && fd != -ENOENT)
        modules_warn(module->set, "debuginfod failed for %s: %s; check DEBUGINFOD_URLS",
                     module_path(module), strerror(-fd));
    return MAX(fd, -1);
}

#else

int download_file(struct module *module, const struct build_id *id UNUSED,
                  enum file_role role UNUSED)
{
    if (is_wanted())
        modules_warn(module->set,
                     "DEBUGINFOD_URLS is set, but this dwstub was built without "
                     "debuginfod; fetch files with debuginfod-find and give --debug-dir");
    return -1;
}

#endif
