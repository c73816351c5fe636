/* A core file, from the kernel or from gcore, as memory and modules. */
#pragma once

#include "dwarf/core/corenotes.h"
#include "dwarf/file/elffile.h"

struct core {
    struct view view;
    struct modules *modules;
    struct core_notes notes;

    struct elf_file file;
    struct view dumped; /* Only what the core itself holds, one segment at a time. */
    struct module_source source;
    UT_array segments; /* struct core_segment */
};

/* `executable` may be NULL where the core names it. A truncated core gives what it still holds,
 * and a warning among those of its modules. */
MUST_USE struct error *core_open(const char *path, const char *executable,
                                 struct debug_files *files, struct core **core);

/* Accepts NULL. */
void core_free(struct core *core);
