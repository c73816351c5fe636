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

    uint8_t size; /* Of the instructions. The jump may reach past them, into dead padding. */

    /* If not 0, a landing pad of this size (endbr64, bti, paciasp) stays just before `address`, and
     * is the only way there. What is to run before the pad runs at `address` instead. */
    uint8_t pad_size;

    uint8_t filler; /* In place of padding. */
    uint8_t hop_bytes[JUMP_MAX_SIZE];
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
     * Until the code is left, the instruction can be begun anew: nothing else has changed but
     * registers that it overwrites without reading. */
    uint8_t pushed_at;
};

/* False if it cannot run at `address`. */
bool window_move(const struct arch *arch, const struct code *code, uint64_t address,
                 struct moved *moved);

/* What an instruction means to a window. */
struct window_traits {
    uint8_t size; /* 0 if it cannot be decoded. */
    bool can_move;
    bool is_call;
    bool ends_path;
    bool is_landing_pad;  /* An indirect branch may need to find it in place. */
    bool is_filler;       /* Of a kind that pads code. */
    bool may_fault;       /* Other than on the stack, or on its own module's data. */
    bool checks_go_stack; /* If it is Go's, it begins a function. */
};

/* How a computed jump came by its target. */
struct jump_origin {
    enum {
        ORIGIN_POINTER,    /* It was loaded whole. */
        ORIGIN_TABLE,      /* A signed 32-bit entry was added to `base`, which is 0 if not seen. */
        ORIGIN_ARITHMETIC, /* In some other way. */
        ORIGIN_UNSEEN,     /* Before the instructions that were shown. */
    } kind;
    uint64_t base;
};

enum reference_kind {
    REFERENCE_BRANCH,
    REFERENCE_RELATIVE, /* An address is computed from the PC. */
    REFERENCE_CONSTANT,
};

typedef void reference_visitor(void *context, uint64_t address, enum reference_kind kind);

/* What an instruction does with pointers. Registers are DWARF numbers, or NO_DWARF_NUMBER. */
struct pointer_flow {
    size_t size;   /* 0 if it is not understood. */
    uint64_t next; /* What is sure to run after it; 0 if nothing is. */
    enum {
        POINTER_UNUSED,
        POINTER_ADDED, /* `to` becomes `base` plus `offset`. */
        POINTER_READ,  /* That address is accessed. A word from there becomes `to`. */
        POINTER_WRITTEN,
    } kind;
    int to, base;
    int64_t offset;
    int64_t advance;  /* Is added to `base` afterwards. */
    uint64_t spoiled; /* A bit for each register that it may change in any other way. */
};

/* What looks like an instruction that puts a constant in a register. */
struct constant_load {
    size_t offset;
    int dwarf;
};

/* An architecture's part in all this. */
struct window_arch {
    uint64_t reach;
    uint8_t address_bits; /* Of the usual address space. */
    uint8_t jump_size;
    uint8_t short_jump_size;   /* 0 if there is none. */
    uint16_t short_jump_reach; /* Each way, from the end of any branch that `scan` leaves out. */

    /* Fills in the bytes of a jump whose address and size are set. False if it cannot reach. */
    bool (*aim)(struct jump_bytes *jump, uint64_t target);

    bool (*move)(const struct code *code, uint64_t address, struct moved *moved);

    /* Of the instruction `offset` bytes into a function's code. */
    struct window_traits (*traits)(const struct code *function, size_t offset);

    /* Visits at least what the instructions in `code` refer to, wherever they may begin.
     * Constants below `fixed_end` count too. */
    void (*scan)(const struct code *code, uint64_t fixed_end, reference_visitor *visit,
                 void *context);

    /* Appends (struct constant_load) those of `value` in `code`, wherever instructions may begin.
     */
    void (*find_loads)(const struct code *code, uint16_t value, UT_array *loads);

    /* Whether a function may keep values in registers that system calls clear. May be NULL. */
    bool (*fears_syscalls)(const struct code *function);

    /* For the jump that is `path[0]`, which runs after `path[1]`, and so on. May be NULL where
     * every instruction is as long as a jump. */
    struct jump_origin (*jump_origin)(const struct code *path, size_t count);

    struct pointer_flow (*pointer_flow)(const struct code *code);
};
