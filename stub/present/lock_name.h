/* The name that the source has for a lock, given its address. */
#pragma once

#include "dwarf/unwind/frame.h"

struct lock_name {
    char *text;           /* As in "accounts[3].lock" or "to->lock"; NULL if there is none. */
    const char *function; /* Whose variables the text uses, or NULL. */
};

/* For a lock that the thread of `stack` waits for: a part of a global, or else of something that a
 * variable near the top of that stack is or points to. The caller frees the text. */
struct lock_name lock_name_at(struct stack *stack, uint64_t address);

/* "symbol" or "symbol+8", without the debug information, or NULL. The caller frees it. */
char *symbol_name_of(struct modules *modules, uint64_t address);
