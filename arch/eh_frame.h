/* Unwind tables for generated code, in the form that a program's own unwinder reads.
 *
 * Such code counts as a signal frame, so that its caller is the program's function, interrupted at
 * the very instruction that is to run next. */
#pragma once

#include "arch/trampoline.h"

struct described_code {
    uint64_t address;
    uint32_t size;
    uint64_t window_address;
    const struct trampoline_mark *marks; /* None for a routine. */
    size_t mark_count;
};

enum {
    EH_FRAME_ALIGNMENT = 8,
    EH_FRAME_FDE_OFFSET = 24,
};

/* Appends a CIE and an FDE that are to lie at `address`, within 2 GiB of the code. */
void eh_frame_describe(const struct arch *arch, const struct described_code *code, uint64_t address,
                       struct buffer *out);

/* An .eh_frame_hdr. Its entries follow it by address, and count from its start. */
struct eh_index {
    uint8_t version, encodings[3];
    int32_t frames;
    uint32_t count;
};

struct eh_index_entry {
    int32_t code, fde;
};

/* `frames` is the offset from the index of the first CIE. */
struct eh_index eh_index_of(int32_t frames, uint32_t count);
