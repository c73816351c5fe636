/* How far a function's frame reaches at one instruction, for those who need no more of the CFI. */
#pragma once

#include "dwarf/module/module.h"

struct frame_extent {
    /* The CFA is this far above that DWARF register. */
    unsigned base;
    int64_t cfa_offset;

    /* All that the frame keeps of its caller lies in so many bytes below the CFA; -1 if not. */
    int64_t saved_size;
};

/* Where the CFI does not say it so simply, this has offset 0 and size -1. */
struct frame_extent frame_extent_at(struct module *module, uint64_t address);
