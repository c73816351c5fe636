/* A window: the instructions that make way for a jump, and run at another address instead. */
#pragma once

#include "arch/arch.h"

enum {
    WINDOW_MAX_SIZE = 64,
    JUMP_MAX_SIZE = 5,
    MOVED_MAX_SIZE = 48,
};

/* Whole instructions, of which only the first can be reached from outside. This is plain data
 * without padding, as it is kept in the target for a later dwstub to read. */
struct window {
    uint64_t address;

    /* If not 0, only a short jump is written at `address`. It leads here, to padding that nothing
     * runs, which gets the long one. */
    uint64_t hop;

    uint8_t size;  /* Of the instructions. The jump may reach past them, into dead padding. */
    bool has_call; /* The last one is a call, and moving it would upset a shadow stack. */
    uint8_t hop_bytes[JUMP_MAX_SIZE + 1];
    uint8_t bytes[WINDOW_MAX_SIZE]; /* From `address` on: at least `size`, and the jump's. */
};

/* Bytes to write over code. They lie within one page, so that one write cannot be cut short. */
struct jump_bytes {
    uint64_t address;
    uint8_t size; /* 0 for none. */
    uint8_t bytes[JUMP_MAX_SIZE];
};

/* The jumps that lead from the window to `target`: the one at its address, and the one at its hop.
 * False if that is out of reach. */
bool window_jumps(const struct arch *arch, const struct window *window, uint64_t target,
                  struct jump_bytes *first, struct jump_bytes *at_hop);

/* How far from a window its trampoline may be, with room for what moved instructions refer to. 0
 * for an architecture that takes no jumps. */
uint64_t window_reach(const struct arch *arch);

/* Code that does the work of one instruction elsewhere, and then runs off its own end if the
 * instruction would. A call leaves the return address that the original would. */
struct moved {
    uint8_t bytes[MOVED_MAX_SIZE];
    uint8_t size, original_size;

    /* From this offset on, the stack pointer is lower by a pushed return address; 0 for never.
     * Nothing else that the program can see changes before the last instruction. */
    uint8_t pushed_at;
};

/* False if it cannot run at `address`. */
bool window_move(const struct arch *arch, const struct code *code, uint64_t address,
                 struct moved *moved);
