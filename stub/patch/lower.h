/* From agent bytecode to the intermediate form. */
#pragma once

#include "arch/ir.h"
#include "arch/registers.h"

/* An address as far as it is known before the code runs. */
struct lowered_address {
    struct ir_value value;
    enum {
        ADDRESS_COMPUTED,
        ADDRESS_FIXED,    /* It is `offset`. */
        ADDRESS_RELATIVE, /* It is `offset` from the register `dwarf`. */
    } kind;
    unsigned dwarf;
    uint64_t offset;
};

/* How memory is reached is for whoever embeds this to say. */
struct lowering {
    struct ir *ir;
    const struct reg_layout *layout; /* It gives the bytecode's numbers of registers. */
    uint64_t pc;
    unsigned first_cell; /* The bytecode's stack has this and all above. */
    unsigned failed;     /* The label to go to wherever agent_run would fail. */

    /* Each adds operations that leave those cells alone, but for `to`, and may go to `failed`.
     * The address may be in `to`. */
    void (*read)(struct lowering *lowering, unsigned to, struct lowered_address from, size_t size);

    /* A string ends at its NUL, or after `size` bytes. Where this is NULL, no code may collect. */
    void (*collect)(struct lowering *lowering, struct lowered_address from, uint64_t size,
                    bool is_string);

    /* For trace state variables, likewise. Where these are NULL, no code may have any. */
    void (*get_variable)(struct lowering *lowering, unsigned to, unsigned number);
    void (*set_variable)(struct lowering *lowering, unsigned number, struct ir_value value);
};

/* Adds operations that do what agent_run does, and leave any result in `first_cell`. False, with
 * nothing added, for code that is malformed, jumps back, needs too many cells or other than general
 * registers, collects a size that is no constant, or prints. */
bool lower_bytecode(struct lowering *lowering, const void *code, size_t size, bool has_result);
