/* The target's side of the channel (shared.h): routines that all trampolines in an area share. They
 * take their arguments in cells. No wait in them is without a bound. */
#pragma once

#include "stub/linux/seccomp.h"
#include "stub/patch/shared.h"

enum cell {
    /* The first six are the arguments of a system call. */
    CELL_INTO = SYSCALL_ARGUMENT_COUNT, /* These four are the two vectors of process_vm_readv. */
    CELL_INTO_SIZE,
    CELL_FROM,
    CELL_SIZE,
    CELL_SLOT,
    CELL_CURSOR, /* Where the next piece goes. */
    CELL_WAITS,  /* 0 or 1. */
    CELL_TICKET, /* Times four. */
    CELL_RESULT,
    CELL_SCRATCH,
    CELL_STACK, /* The bytecode's, from here on. The first and last routines use these too. */
};

enum routine {
    /* Begins a record of the place CELL_FROM and the gate CELL_SIZE. CELL_SLOT is 0 if there is to
     * be none. */
    ROUTINE_CLAIM,

    /* Copies CELL_SIZE bytes from CELL_FROM to CELL_INTO. CELL_RESULT is how many it could, or -1
     * if only dwstub can tell. */
    ROUTINE_READ,

    /* The same, as the next piece of the record; it sets CELL_INTO. */
    ROUTINE_COLLECT,
    ROUTINE_COLLECT_STRING,

    ROUTINE_PUBLISH,
    ROUTINE_COUNT,
};

/* For the channel at this address. */
struct ir routine_make(enum routine routine, uint64_t channel);

static inline void routine_call(struct ir *ir, enum routine routine)
{
    ir_add(ir, (struct ir_op){ IR_CALL, .number = routine });
}

/* Adds the head of a piece at the cursor, moves that past the piece, and sets CELL_INTO to its
 * bytes. The piece counts as read whole. */
void routine_begin_piece(struct ir *ir);

/* The system calls that they make: the one that reads memory, and the others. */
extern const struct intended_call routine_reading_call, routine_calls[];
extern const size_t routine_call_count;
