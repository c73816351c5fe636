/* How the stack pointer is about to change. ARM's unwind tables describe a function only as it is
 * at its calls, so a thread that stopped elsewhere is followed, on paper, to such a place. */
#pragma once

#include "arch/arch.h"

struct lookahead {
    enum {
        AHEAD_UNKNOWN,
        AHEAD_CALL, /* Or a system call, at `address`. */
        AHEAD_RETURN,
    } kind;
    uint32_t address;
    int32_t stack_change; /* On the way there, the return's own included. */
};

/* Follows one path from `address`, on which no conditional instruction runs. */
struct lookahead arm_look_ahead(uint32_t address, bool is_thumb, memory_reader *read,
                                void *context);
