/* The intermediate form: all that dwstub makes a target run is written in it, and each processor
 * has one generator for it (trampoline.h).
 *
 * It computes on 64-bit *cells* in one frame on the thread's stack, which also keeps the program's
 * registers. So the stack pointer is the same throughout, and a thread anywhere in such code can be
 * shown as the program left it. */
#pragma once

#include <stdint.h>

#include "base/containers.h"

enum {
    IR_CELL_COUNT = 26,
    IR_SAVED_REGISTERS_SIZE = 832, /* The most that IR_SAVE_REGISTERS writes. */
};

struct ir_value {
    enum {
        IR_NUMBER,
        IR_CELL,
        IR_REGISTER, /* A general one or the stack pointer, by DWARF number, as at the place. */
    } kind;
    uint64_t number;
};

enum ir_kind {
    IR_MOVE, /* to = a */

    /* to = a OP b. None faults. A shift's count is below 64, and a divisor is not 0. */
    IR_ADD,
    IR_SUBTRACT,
    IR_MULTIPLY,
    IR_DIVIDE_SIGNED, /* INT64_MIN / -1 wraps. */
    IR_DIVIDE_UNSIGNED,
    IR_REMAINDER_SIGNED,
    IR_REMAINDER_UNSIGNED,
    IR_SHIFT_LEFT,
    IR_SHIFT_RIGHT_SIGNED,
    IR_SHIFT_RIGHT_UNSIGNED,
    IR_AND,
    IR_OR,
    IR_XOR,
    IR_EQUAL,
    IR_LESS_SIGNED,
    IR_LESS_UNSIGNED,

    /* Memory, which must be there. `size` is 1, 2, 4 or 8, and loads extend with zeros. */
    IR_LOAD,      /* to = *(a + number) */
    IR_STORE,     /* *(a + number) = b */
    IR_COPY,      /* `number` bytes from b to a; a multiple of 8, and not 0 */
    IR_FETCH_ADD, /* to = *a, *a += b: atomic, of 4 bytes, and a barrier */
    IR_SWAP_IF,   /* old = *a, if (old == to) *a = b, to = old: likewise */
    IR_FENCE,     /* Earlier loads come before later loads and stores. */

    IR_ADDRESS_OF,     /* to = where the cell a is. Cells follow each other upwards. */
    IR_SAVE_REGISTERS, /* To a, which is aligned to 16: see trampoline_load_registers. */
    IR_SYSCALL,        /* to = the result of call `number`, with cells 0 to 5 as its arguments */
    IR_RELAX,          /* A hint that this is a spinning wait. */
    IR_TRAP,           /* The default trap. What follows it runs if the thread is let go on. */

    IR_LABEL, /* `number` */
    IR_JUMP,  /* To the label `number`; the next two only if a is zero, or is not. */
    IR_JUMP_IF_ZERO,
    IR_JUMP_UNLESS_ZERO,
    IR_CALL, /* Of the routine `number`, which has the same cells and calls no other. */

    IR_RETURN, /* With a, from the function at whose entry this runs. Not in a routine. */
};

struct ir_op {
    enum ir_kind kind;
    uint8_t to; /* A cell. */
    uint8_t size;
    struct ir_value a, b;
    uint64_t number;
};

/* It ends by running off its last operation. Start with ir_empty(). */
struct ir {
    UT_array ops; /* struct ir_op */
    unsigned label_count;
};

static inline struct ir ir_empty(void)
{
    return (struct ir){ .ops = ARRAY_OF(struct ir_op) };
}

static inline void ir_free(struct ir *ir)
{
    array_free(&ir->ops);
}

#define AUTO_IR CLEANUP(ir_free)

static inline struct ir_value ir_number(uint64_t number)
{
    return (struct ir_value){ IR_NUMBER, number };
}

static inline struct ir_value ir_cell(unsigned cell)
{
    return (struct ir_value){ IR_CELL, cell };
}

static inline void ir_add(struct ir *ir, struct ir_op op)
{
    utarray_push_back(&ir->ops, &op);
}

static inline void ir_compute(struct ir *ir, unsigned to, struct ir_value a, enum ir_kind kind,
                              struct ir_value b)
{
    ir_add(ir, (struct ir_op){ kind, (uint8_t)to, .a = a, .b = b });
}

static inline void ir_move(struct ir *ir, unsigned to, struct ir_value from)
{
    ir_compute(ir, to, from, IR_MOVE, ir_number(0));
}

static inline void ir_load(struct ir *ir, unsigned to, struct ir_value base, uint64_t offset,
                           size_t size)
{
    ir_add(ir, (struct ir_op){ IR_LOAD, (uint8_t)to, (uint8_t)size, base, .number = offset });
}

static inline void ir_store(struct ir *ir, struct ir_value base, uint64_t offset, size_t size,
                            struct ir_value stored)
{
    ir_add(ir, (struct ir_op){ IR_STORE, 0, (uint8_t)size, base, stored, offset });
}

static inline unsigned ir_new_label(struct ir *ir)
{
    return ir->label_count++;
}

static inline void ir_label(struct ir *ir, unsigned label)
{
    ir_add(ir, (struct ir_op){ IR_LABEL, .number = label });
}

static inline void ir_jump(struct ir *ir, unsigned label)
{
    ir_add(ir, (struct ir_op){ IR_JUMP, .number = label });
}

static inline void ir_jump_if_zero(struct ir *ir, unsigned cell, unsigned label)
{
    ir_add(ir, (struct ir_op){ IR_JUMP_IF_ZERO, .a = ir_cell(cell), .number = label });
}

static inline void ir_jump_unless_zero(struct ir *ir, unsigned cell, unsigned label)
{
    ir_add(ir, (struct ir_op){ IR_JUMP_UNLESS_ZERO, .a = ir_cell(cell), .number = label });
}
