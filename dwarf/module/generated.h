/* The names of code that a program has generated, from its perf map and from the ELF files in its
 * memory that it lists for debuggers, by GDB's JIT interface. Both are read on first need. A
 * part of a module that is mapped a second time has the names of the first. */
#pragma once

#include "dwarf/module/module.h"

enum {
    GENERATED_MAX_FILES = 100000,
    GENERATED_MAX_SIZE = 256 << 20, /* Of those files together. */
};

/* For an address outside every module. NULL if there is no name; else it lasts with `modules`.
 * Where code has replaced other code, it is the latest name. */
const char *generated_name_at(struct modules *modules, uint64_t address);

/* The program may have generated more since. */
void generated_code_outdate(struct modules *modules);

/* Appends, as the lines of a perf map, the names that have been asked for. */
void generated_code_list_used(struct modules *modules, struct buffer *out);

/* For modules_free. */
void generated_code_free(struct modules *modules);
