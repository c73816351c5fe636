/* What a function's machine code shows when it is followed from its entry: how large its frame is
 * at each call, and where it jumps away to. Results live as long as the module. */
#pragma once

#include "dwarf/module/module.h"

enum {
    WALK_MAX_FUNCTION_SIZE = 1 << 20,
    NO_ARGUMENT = -1,
    WALK_REGISTER_COUNT = 16,
};

/* How well a frame's size is known. */
enum size_kind {
    SIZE_FIXED = 1, /* It is the same on every way from the entry. */
    SIZE_PRESUMED,  /* Only a jump table or an exception leads here: it is as where those start. */
    SIZE_UNKNOWN,   /* No way that can be followed leads here. */
    SIZE_AT_LEAST,  /* The code allocates on the stack, or aligns it. */
};

/* A call or a system call. */
struct walked_call {
    uint64_t return_pc;
    enum size_kind size_kind;
    int32_t frame_size; /* From the stack pointer to the CFA. */
    int32_t argument;   /* On ARM and AArch64, the first, if it is a constant; or NO_ARGUMENT. */
};

/* An x86 frame at one instruction. */
struct walked_frame {
    int32_t size;       /* From the stack pointer to the CFA; 0 unless that is fixed. */
    uint16_t untouched; /* A bit for each DWARF register that still has the caller's value. */
    int32_t depths[WALK_REGISTER_COUNT]; /* How far below the CFA that value was pushed, or 0. */
};

struct walked_function {
    struct module *module;
    uint64_t start, end;
    bool is_thumb;
    int32_t record_depth;       /* From its frame record to the CFA; 0 if it makes none. */
    bool jumps_through_pointer; /* It may make a tail call whose target the code does not name. */
    const struct walked_call *calls;
    const uint64_t *exits; /* The targets of its jumps that lie outside it. */
    size_t call_count, exit_count;
};

/* The function that holds `address`. NULL if neither CFI nor a symbol gives its bounds. */
const struct walked_function *walk_function(struct modules *modules, uint64_t address);

/* The call that returns to `return_pc`, or NULL. Accepts NULL. */
const struct walked_call *walked_call_at(const struct walked_function *function,
                                         uint64_t return_pc);

/* The frame at the instruction that holds `address`, if the code of `function` is entered at its
 * start. Only `module`, `start` and `end` need be set. Nothing is cached. */
struct walked_frame walk_to(struct view *view, struct walked_function function, uint64_t address);
