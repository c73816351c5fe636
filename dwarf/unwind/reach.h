/* Whether a call can have led to a function, by the machine code alone. Addresses of code may have
 * their Thumb bit. */
#pragma once

#include "dwarf/unwind/codewalk.h"

enum reach {
    REACH_NEVER,
    REACH_PERHAPS,  /* Through a pointer, or through code that cannot be followed. */
    REACH_DIRECTLY, /* By the call itself, PLT stubs and tail calls. */
};

/* If a PLT stub is at `address`, where it keeps its target; else 0. */
uint64_t stub_slot_at(struct view *view, uint64_t address);

/* For a call of `target`. `function` may be NULL, for one whose bounds are not known. */
enum reach reach_from(struct modules *modules, uint64_t target,
                      const struct walked_function *function);

/* What the call before `return_address` calls; 0 unless it is one that names its target. */
uint64_t direct_call_target(struct modules *modules, uint64_t return_address);
