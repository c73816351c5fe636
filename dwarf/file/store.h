/* The debug files that a session has opened, shared by all its processes and commands.
 *
 * A store, with every set of modules that uses it and all that comes from those, belongs to one
 * thread at a time, and never to the event loop's (base/slow.h). */
#pragma once

#include "dwarf/file/download.h"

/* Where the user wants files looked for. */
struct file_search {
    const char *sysroot;           /* Stands for the target's root directory. May be NULL. */
    const char *const *debug_dirs; /* On this machine; tried before /usr/lib/debug. */
    size_t debug_dir_count;

    /* Told of slow work as it goes on, and with NULL when it is over. May be NULL. */
    void (*progress)(const char *activity);
};

struct debug_files;

/* `search` is copied, with its strings. */
struct debug_files *debug_files_new(const struct file_search *search);

/* The store goes once its maker and every set of modules have let go of it. Accepts NULL. */
void debug_files_release(struct debug_files *files);

static inline void cleanup_debug_files(struct debug_files **files)
{
    debug_files_release(*files);
}

#define AUTO_DEBUG_FILES CLEANUP(cleanup_debug_files)

const struct file_search *debug_files_search(const struct debug_files *files);

/* Takes over the files that another store has kept, which no set of modules may still use. */
void debug_files_adopt(struct debug_files *files, struct debug_files *from);

/* Work that is `local_only` does without what debuginfod may have, and makes a note of it. This
 * takes the next such download, or gives NULL. Pass it to download_fetch on any thread, and then
 * back. */
struct download *debug_files_take_download(struct debug_files *files);

/* Frees `download`. True if a file has arrived, so that modules_update will replace the modules
 * that did without it. One that was cancelled, or never fetched, can be taken again. */
bool debug_files_finish_download(struct debug_files *files, struct download *download);
