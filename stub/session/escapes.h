/* The functions through which a thread leaves frames without returning from them. */
#pragma once

#include "dwarf/module/symbols.h"
#include "stub/session/hook.h"

enum escape_kind {
    ESCAPE_LONGJMP,
    ESCAPE_CATCH, /* Called by the frame that has caught an exception or a panic. */
    ESCAPE_THROW,
};

struct found_escape {
    enum escape_kind kind;
    struct where_place entry;
    size_t row; /* Tells it from the others of its module. */
};

/* Whether it is the C library or the like. To look for their functions in every library would open
 * all the debug files. */
bool module_is_runtime_library(const struct module *module);

/* Adds a struct found_escape for each. */
void escapes_find(struct modules *modules, UT_array *escapes);

/* Notes each longjmp and throw from now on, in the modules that are loaded. */
void escapes_watch(struct program *program);

/* Whether the thread has been seen to make such a call since that time of the monotonic clock. */
bool escape_seen(struct program *program, enum escape_kind kind, pid_t tid, uint64_t since_ns);
