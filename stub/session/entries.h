/* The registers with which functions were entered: what DW_OP_entry_value asks for, and what no
 * call site tells of an indirect call or of one from another module. No thread waits for
 * the worker while they are kept. They reach values through the program's view. */
#pragma once

#include "stub/session/hook.h"

enum {
    ENTRIES_MAX_RECORDS = 65536, /* For one function; then the oldest is forgotten. */
};

/* Records entries to the machine function that holds `place`, until each who has asked for that has
 * released *hook. ERROR_UNSUPPORTED where an entry could not be told from a turn of a loop. */
MUST_USE struct error *entries_record(struct program *program, const struct where_place *place,
                                      struct entry_hook **hook);

/* Accepts NULL. */
void entries_release(struct entry_hook *hook);
