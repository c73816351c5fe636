/* The arguments of `launch` or `attach`. */
#pragma once

#include <jansson.h>

#include "dwarf/module/module.h"
#include "stub/linux/spawn.h"

enum start_kind {
    START_LAUNCH,
    START_ATTACH,
    START_CORE,
};

struct configuration {
    enum start_kind kind;
    struct launch launch; /* For a core, `program` alone, which may be NULL. */
    pid_t pid;
    const char *core;
    bool stops_on_entry;
    struct file_search search;

    /* What those point into. */
    json_t *arguments;
    char *program_path;
    UT_array words, debug_dirs; /* const char * */
    UT_array environment;       /* char * */
    UT_array source_map;        /* struct path_mapping */
};

MUST_USE struct error *configuration_parse(json_t *arguments, bool launches,
                                           struct configuration **configuration);

/* Accepts NULL. */
void configuration_free(struct configuration *configuration);

/* Each maps a source file's path by `sourceMap`, for the caller to free: from the debug
 * information's to the editor's, and back. */
char *configuration_editor_path(const struct configuration *configuration, const char *path);
char *configuration_built_path(const struct configuration *configuration, const char *path);
