/* The downloads that debug files do without, while their work may not wait for the network. */
#include "base/alloc.h"
#include "dwarf/file/debug_file.h"

enum wish_state {
    WISH_WAITING,
    WISH_TAKEN,
    WISH_GRANTED,
    WISH_FAILED,
};

/* A file that was missed, and that debuginfod may have. */
struct wish {
    struct build_id id;
    enum file_role role;
    enum wish_state state;
    const char *name, *path;
    struct wish *next;
};

static bool has_wish_in(const struct debug_file *file, enum wish_state state)
{
    ARRAY_EACH(struct wish *, wish, &file->wishes) {
        if ((*wish)->state == state)
            return true;
    }
    return false;
}

bool debug_file_is_provisional(const struct debug_file *file)
{
    return has_wish_in(file, WISH_WAITING) || has_wish_in(file, WISH_TAKEN);
}

bool debug_file_is_outdated(const struct debug_file *file)
{
    return file->is_superseded || has_wish_in(file, WISH_GRANTED);
}

static struct wish *wish_for(struct debug_files *files, const struct build_id *id,
                             enum file_role role, const char *name)
{
    struct wish *wish;
    LL_FOREACH(files->wishes, wish) {
        if (wish->role == role && build_id_equal(&wish->id, id))
            return wish;
    }
    wish = arena_alloc(&files->strings, sizeof *wish);
    *wish = (struct wish){ *id, role, .name = arena_printf(&files->strings, "%s", name) };
    LL_APPEND(files->wishes, wish);
    return wish;
}

struct download *debug_files_take_download(struct debug_files *files)
{
    struct wish *wish;
    LL_SEARCH_SCALAR(files->wishes, wish, state, WISH_WAITING);
    if (!wish)
        return NULL;
    wish->state = WISH_TAKEN;
    return download_new(&wish->id, wish->role, wish->name);
}

bool debug_files_finish_download(struct debug_files *files, struct download *download)
{
    struct wish *wish = wish_for(files, &download->id, download->role, download->name);
    if (download->error)
        debug_files_warn(files, "%s", download->error->message);
    if (download->path)
        wish->path = arena_printf(&files->strings, "%s", download->path);
    wish->state = wish->path ? WISH_GRANTED : download->is_answered ? WISH_FAILED : WISH_WAITING;
    download_free(download);
    return wish->state == WISH_GRANTED;
}

char *debug_file_download(struct debug_file *file, const struct build_id *id, enum file_role role,
                          const char *name)
{
    if (!id->size || !download_is_wanted())
        return NULL;
    char *cached = slow_work_is_local_only() ? download_find_cached(id, role) : NULL;
    if (cached)
        return cached;
    struct wish *wish = wish_for(file->store, id, role, name);
    bool is_open = wish->state == WISH_WAITING || wish->state == WISH_TAKEN;
    if (is_open && slow_work_is_local_only()) {
        utarray_push_back(&file->wishes, &wish);
    } else if (is_open) {
        struct download *download = download_new(id, role, name);
        download_fetch(download, file->store->search.progress);
        debug_files_finish_download(file->store, download);
    }
    return wish->path ? xstrdup(wish->path) : NULL;
}
