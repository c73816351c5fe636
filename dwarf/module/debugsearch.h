/* The places where a module's separate files are looked for. Every file found has the build id or
 * the checksum that was asked for. */
#pragma once

#include "dwarf/file/elffile.h"
#include "dwarf/module/module.h"

/* A stand-in for the file that was loaded: by build id, as a copy, and last from debuginfod. */
bool debug_search_loaded_file(struct module *module, struct elf_file *file);

/* The module's debug file: by build id, by .gnu_debuglink, as an unstripped copy, and last from
 * debuginfod. */
bool debug_search_debug_file(struct module *module, struct elf_file *file);

/* The dwz file that a debug file refers to by `name` and `id`. */
bool debug_search_dwz_file(struct module *module, const char *name, const struct build_id *id,
                           struct elf_file *file);

/* Offers `try_file` each regular file that may be the .dwo file `name`, until it returns true.
 * `directory` is the unit's, or NULL. */
bool debug_search_dwo_file(struct module *module, const char *name, const char *directory,
                           bool (*try_file)(int fd, void *context), void *context);

/* The same for the module's DWARF package, which has its name or its debug file's, and ".dwp". */
bool debug_search_package(struct module *module, bool (*try_file)(int fd, void *context),
                          void *context);
