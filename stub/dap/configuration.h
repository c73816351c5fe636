/* The arguments of `launch` or `attach`. */
#pragma once

#include <jansson.h>

#include "dwarf/module/module.h"
#include "stub/dap/source_map.h"
#include "stub/linux/spawn.h"
#include "stub/session/foreign.h"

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
    bool stops_on_entry, follows_forks;
    bool only_runs;            /* The program is launched, but not debugged. */
    const char *terminal_kind; /* As runInTerminal has it; NULL for the editor's console. */
    const char *input_path;    /* The program's stdin; may be NULL. */
    struct file_search search;
    struct source_map source_map;
    struct foreign_code foreign;

    /* What those point into. */
    json_t *arguments;
    char *program_path;
    UT_array words, debug_dirs, natvis_files; /* const char * */
    UT_array environment;                     /* char * */
};

MUST_USE struct error *configuration_parse(json_t *arguments, bool launches,
                                           struct configuration **configuration);

/* Accepts NULL. */
void configuration_free(struct configuration *configuration);

/* What is wrong with one key of its arguments, for the caller to free; NULL if that is known. */
char *configuration_check_key(const struct configuration *configuration, const char *key);
