/* The insides of modules, for the files of dwarf/ that find and open what belongs to them. */
#pragma once

#include "dwarf/file/elffile.h"
#include "dwarf/module/module.h"

struct modules {
    struct module_source *source; /* NULL for a file opened by itself. */
    struct file_search search;
    int sysroot_fd;    /* -1 without one. */
    UT_array regions;  /* struct region, which own their paths */
    UT_array placed;   /* struct placed_module, by address */
    size_t executable; /* Its index in `placed`. */
    UT_array warnings; /* char * */
    size_t warnings_taken;
};

struct module {
    struct modules *set;
    struct region origin; /* The mapping of its first byte. It owns the path. */
    uint64_t start, end, bias;
    struct elf_headers headers;

    bool sought_file;
    struct elf_file file;
    char *real_path; /* Where the path has been resolved, for looking beside the file. */

    UT_array caches;
};

struct module *module_new(struct modules *set, const struct region *origin);

/* Fills in the headers from memory or else from the file, and works out where it is loaded. False
 * if it is no ELF file that could be loaded there. */
bool module_locate(struct module *module);

/* Whether `elf` has the headers that the program has in memory, where those are known. */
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

/* Tells the user of slow work, or with NULL that it is over. */
void module_show_progress(const struct module *module, const char *activity);

/* Raises a warning, unless the same one has been raised before. */
void modules_warn(struct modules *modules, const char *format, ...) PRINTF_LIKE(2);
