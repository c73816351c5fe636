/* 32-bit ARM's own unwind tables, .ARM.exidx and .ARM.extab: "Exception Handling ABI for the Arm
 * Architecture", sections 6 to 10. */
#pragma once

#include "dwarf/view.h"

enum {
    EXIDX_MAX_CODE_SIZE = 3 + 4 * 255,
    EXIDX_CORE_COUNT = 16,
    EXIDX_DOUBLE_COUNT = 32,
};

/* A function's unwind instructions. */
struct exidx_code {
    uint8_t bytes[EXIDX_MAX_CODE_SIZE];
    size_t size;
};

enum exidx_status {
    EXIDX_FOUND,
    EXIDX_ABSENT, /* The table says nothing of this code, or that it cannot be unwound. */
    EXIDX_DAMAGED,
};

/* Looks `address` up in the index of `size` bytes at `table`. */
enum exidx_status exidx_find(struct view *view, uint32_t table, uint32_t size, uint32_t address,
                             struct exidx_code *code);

/* A function's frame, as it is at any of its calls. Offsets are from the register `base`. */
struct exidx_frame {
    unsigned base;
    int32_t cfa;
    bool cfa_is_saved;                  /* sp is among the saved, and `cfa` means nothing. */
    uint32_t saved_core, saved_doubles; /* A bit for each register. */
    int32_t core[EXIDX_CORE_COUNT], doubles[EXIDX_DOUBLE_COUNT];
};

enum exidx_status exidx_decode(const struct exidx_code *code, struct exidx_frame *frame);
