/* Files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "dwarf/file/elffile.h"

enum file_role {
    FILE_LOADED, /* A program or library. */
    FILE_DEBUG,
    FILE_SOURCE, /* The one that the download names, as the debug information has it. */
};

/* It shares nothing, so any one thread may have it. */
struct download {
    struct build_id id;
    enum file_role role;
    char *name; /* The path of the program or library, for messages; or the source file's. */

    bool is_answered;    /* False until it is fetched, and if that is cancelled. */
    char *path;          /* In libdebuginfod's cache; NULL if no server gave the file. */
    struct error *error; /* Why not, unless they simply lack it. */
};

/* Whether the user has named any server. */
bool download_is_wanted(void);

/* The path of a file that was downloaded before, for the caller to free; or NULL. */
char *download_find_cached(const struct build_id *id, enum file_role role);

struct download *download_new(const struct build_id *id, enum file_role role, const char *name);

/* Waits for the network, unless this thread's work is cancelled (base/slow.h). `progress` is as in
 * struct file_search. */
void download_fetch(struct download *download, void (*progress)(const char *activity));

void download_free(struct download *download);
