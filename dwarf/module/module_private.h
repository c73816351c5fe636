/* The insides of modules, for the files of dwarf/ that find and open what belongs to them. */
#pragma once

#include "dwarf/file/debug_file.h"
#include "dwarf/module/module.h"

struct placed_module {
    struct span span;
    struct module *module;
    struct module *around; /* The one between whose segments it lies, or NULL. */
};

struct modules {
    struct module_source *source; /* NULL for a file opened by itself. */
    struct debug_files *files;
    UT_array regions;                 /* struct region, which own their paths */
    UT_array placed;                  /* struct placed_module, by address */
    size_t executable;                /* Its index in `placed`. */
    struct generated_code *generated; /* generated.c */
    struct memo memo;                 /* Emptied when a module goes. */
};

struct module {
    struct modules *set;
    struct region origin; /* The first mapping of its file. It owns the path. */
    uint64_t file_offset; /* Where it begins in that file: 0, unless that is an archive. */
    uint64_t start, end, bias;
    struct elf_headers headers;

    struct debug_file *file;  /* NULL until module_file. */
    struct error *open_error; /* Why the mapped file itself could not be opened. */
    char *real_path;          /* Where the path has been resolved, for looking beside the file. */

    struct memo memo;
};

/* Every way to a module's file or its debug information leads through here. */
struct debug_file *module_file(struct module *module);

struct module *module_new(struct modules *set, const struct region *origin);

/* The module that the mapping `region` begins, or NULL. `end` is past the last region. One in
 * `old` (struct placed_module) that is still right is taken from there. */
struct module *module_discover(struct modules *set, const struct region *region,
                               const struct region *end, const UT_array *old);

bool regions_share_file(const struct region *first, const struct region *second);

/* Whether `elf` can be what the program loaded, by all that is known of that. */
bool module_matches_file(const struct module *module, Elf *elf);

void module_free(struct module *module);

enum {
    MODULE_MAX_ROOTS = 2
};

/* The directories in which the module's own path, and paths that it names, resolve. */
size_t module_roots(const struct module *module, int roots[MODULE_MAX_ROOTS]);

/* The directory part of its path, for the caller to free. */
char *module_directory(const struct module *module);

/* Whether the unbiased `address` is in code that the linker kept. */
bool module_keeps_code_at(const struct module *module, uint64_t address);
