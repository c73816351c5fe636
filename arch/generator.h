/* What a processor supplies to trampoline.c.
 *
 * From its lowest address, a frame holds the general registers by DWARF number, with the flags in
 * the stack pointer's slot, then the cells, then the program's red zone. */
#pragma once

#include "arch/trampoline.h"

enum {
    SLOT_SIZE = 8,
    MAX_REGISTER_SLOTS = 32,

    /* Has any link register during a system call, for a thread that is seen without a stop. */
    LINK_CELL = IR_CELL_COUNT,
};

/* What IR_SAVE_REGISTERS writes. */
struct saved_registers {
    uint8_t vectors[528];               /* The register set NT_FPREGSET. */
    uint64_t slots[MAX_REGISTER_SLOTS]; /* As in the frame. */
    uint64_t sp, thread_pointer;
    uint64_t more[4]; /* For the generator. */
};

struct emitter {
    const struct generator *generator;
    const struct trampoline_plan *plan; /* NULL for an errand. */
    uint64_t address;                   /* Of the code's start. */
    struct buffer *code;
    unsigned depth; /* How far the stack pointer is below the frame. */
    bool failed;    /* Something was out of reach. */

    /* For a trampoline. */
    UT_array *marks;
    uint8_t original; /* The offset in the window that has been reached. */
};

struct generator {
    const struct arch *arch;
    unsigned register_slots; /* Also the PC's DWARF number. */
    unsigned sp_dwarf, link_dwarf;
    unsigned frame_size;

    /* Each adds code. The first is one instruction, and none before `save_flags` changes them. */
    void (*move_stack)(struct emitter *out, int distance);
    void (*save_registers)(struct emitter *out);
    void (*save_flags)(struct emitter *out);
    void (*restore)(struct emitter *out); /* The flags, and whatever the others change. */
    void (*jump)(struct emitter *out, uint64_t target);
    void (*leave_routine)(struct emitter *out);
    void (*prepare_return)(struct emitter *out, struct ir_value result);
    void (*errand)(struct emitter *out, const struct errand_plan *plan, struct errand *errand);

    /* Any operation but a label or a return. A jump is left for `aim`. */
    void (*operate)(struct emitter *out, const struct ir_op *op);

    /* Makes the jump whose code ends at `end` lead `distance` bytes on from there. */
    void (*aim)(uint8_t *end, int32_t distance);

    /* Each puts into `registers` what the code has saved. */
    void (*load_flags)(struct regfile *registers, uint64_t slot);
    void (*load_more)(struct regfile *registers, const struct saved_registers *saved);
};

extern const struct generator x86_64_generator, aarch64_generator;

/* NULL for an architecture that has none. */
const struct generator *generator_of(const struct arch *arch);

/* How far the stack pointer is below the program's. */
static inline unsigned mark_depth(const struct generator *generator, enum mark_state state)
{
    if (state == MARK_PUSHED)
        return arch_pushed_size(generator->arch);
    return state >= MARK_LOWERED ? generator->frame_size : 0;
}

static inline bool mark_has_slots(enum mark_state state)
{
    return state == MARK_SAVED || state == MARK_FRAMED;
}

static inline uint64_t emitter_here(const struct emitter *out)
{
    return out->address + out->code->size;
}

/* How far above the stack pointer a register's slot is, or a cell. */
static inline unsigned emitter_slot(const struct emitter *out, uint64_t dwarf)
{
    return out->depth + SLOT_SIZE * (unsigned)dwarf;
}

static inline unsigned emitter_cell(const struct emitter *out, uint64_t cell)
{
    return emitter_slot(out, out->generator->register_slots + cell);
}

/* Adds `size` bytes, the lowest first. */
void emit_number(struct emitter *out, uint64_t number, size_t size);

/* Adds an errand's text. */
void emit_text(struct emitter *out, const struct errand_plan *plan, struct errand *errand);

/* The value of a register with which an errand is to end. */
uint64_t errand_home(struct emitter *out, const struct errand_plan *plan, const struct reg *reg);
