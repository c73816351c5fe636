#include "dwarf/file/download.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/slow.h"

bool download_is_wanted(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

/* libdebuginfod has no call that looks only in its cache, but its manual gives the places. An empty
 * file there records a failure. */
static char *find_in_cache(const struct build_id *id, enum file_role role, bool wants_failure)
{
    static const struct {
        const char *variable, *directory;
    } caches[] = {
        { "DEBUGINFOD_CACHE_PATH", "" },
        { "HOME", "/.debuginfod_client_cache" },
        { "XDG_CACHE_HOME", "/debuginfod_client" },
        { "HOME", "/.cache/debuginfod_client" },
    };
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *top = getenv(caches[i].variable);
        if (!top)
            continue;
        AUTO_BUFFER struct buffer path = { 0 };
        buffer_printf(&path, "%s%s/", top, caches[i].directory);
        build_id_write(id, &path);
        buffer_add_text(&path, role == FILE_DEBUG ? "/debuginfo" : "/executable");
        struct stat status;
        if (stat(path.data, &status) == 0 && (status.st_size == 0) == wants_failure)
            return buffer_take(&path);
    }
    return NULL;
}

char *download_find_cached(const struct build_id *id, enum file_role role)
{
    return find_in_cache(id, role, false);
}

struct download *download_new(const struct build_id *id, enum file_role role, const char *name)
{
    struct download *download = NEW(struct download);
    *download = (struct download){ *id, role, .name = xstrdup(name) };
    return download;
}

void download_free(struct download *download)
{
    free(download->name);
    free(download->path);
    error_free(download->error);
    free(download);
}

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

/* libdebuginfod brings curl and thirty more libraries with it, so it is loaded only on need. */
#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* libdebuginfod asks whether to go on only once a second, so it runs as a slow_call. */
struct transfer {
    struct download *download; /* A copy of its own. */
    atomic_long percent;       /* -1 until a server answers. */
    atomic_bool is_abandoned;
};

static __thread struct transfer *current;

static int note_progress(debuginfod_client *client UNUSED, long done, long total)
{
    current->percent = total > 0 ? done * 100 / total : -1;
    return current->is_abandoned && current->download->role != FILE_SOURCE;
}

/* libdebuginfod records a transfer that was stopped as a file that no server has, and then does not
 * ask again for minutes. Where it records a source is not documented, so that is not stopped. */
static void forget_failure(const struct download *download)
{
    AUTO_FREE char *record = find_in_cache(&download->id, download->role, true);
    if (record)
        unlink(record);
}

static void run_transfer(void *argument)
{
    current = argument;
    struct download *download = current->download;
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    debuginfod_client *client = library ? LIBRARY_FUNCTION(library, debuginfod_begin)() : NULL;
    if (!client) {
        download->error = error_new(ERROR_UNSUPPORTED,
                                    "DEBUGINFOD_URLS is set, but " DEBUGINFOD_SONAME
                                    " is missing or a dummy; install the package libdebuginfod1");
        return;
    }
    LIBRARY_FUNCTION(library, debuginfod_set_progressfn)(client, note_progress);
    __auto_type find = download->role == FILE_DEBUG
                           ? LIBRARY_FUNCTION(library, debuginfod_find_debuginfo)
                           : LIBRARY_FUNCTION(library, debuginfod_find_executable);
    int size = (int)download->id.size;
    int fd = download->role == FILE_SOURCE
                 ? LIBRARY_FUNCTION(library, debuginfod_find_source)(
                       client, download->id.bytes, size, download->name, &download->path)
                 : find(client, download->id.bytes, size, &download->path);
    if (fd == -ENOENT && current->is_abandoned)
        forget_failure(download);
    LIBRARY_FUNCTION(library, debuginfod_end)(client);
    if (fd >= 0)
        close(fd);
    else if (fd != -ENOENT)
        download->error =
            error_new(ERROR_SYSTEM, "debuginfod failed for %s: %s; check DEBUGINFOD_URLS",
                      download->name, strerror(-fd));
}

static void free_transfer(void *argument)
{
    struct transfer *transfer = argument;
    download_free(transfer->download);
    free(transfer);
}

static void show_progress(const char *path, long percent, void (*progress)(const char *activity))
{
    AUTO_FREE char *activity =
        percent >= 0 ? xasprintf("downloading a file for %s: %ld%%", basename(path), percent)
                     : xasprintf("asking debuginfod about %s", basename(path));
    progress(activity);
}

void download_fetch(struct download *download, void (*progress)(const char *activity))
{
    if (slow_work_cancelled())
        return;
    struct transfer *transfer = NEW(struct transfer);
    transfer->download = download_new(&download->id, download->role, download->name);
    transfer->percent = -1;
    struct slow_call *call = slow_call_start(run_transfer, transfer);
    while (!(download->is_answered = slow_call_wait(call)) && !slow_work_cancelled()) {
        if (progress)
            show_progress(download->name, transfer->percent, progress);
    }
    if (progress)
        progress(NULL);
    if (!download->is_answered) {
        transfer->is_abandoned = true;
        slow_call_abandon(call, free_transfer, transfer);
        return;
    }
    download->path = TAKE(transfer->download->path);
    download->error = TAKE(transfer->download->error);
    free_transfer(transfer);
}

#else

void download_fetch(struct download *download, void (*progress)(const char *activity) UNUSED)
{
    download->is_answered = true;
    download->error = error_new(
        ERROR_UNSUPPORTED, "DEBUGINFOD_URLS is set, but this dwstub was built without "
                           "debuginfod; fetch files with debuginfod-find and give --debug-dir");
}

#endif
