/* The parts of the 32-bit ARM architecture, with its two instruction sets. */
#pragma once

#include "arch/arch.h"

/* Register numbers in the layout. Those up to the PC are DWARF's too. */
enum {
    ARM_SP = 13,
    ARM_LR,
    ARM_PC,
    ARM_CPSR,
};

enum {
    ARM_CPSR_THUMB = 1 << 5,
    ARM_CPSR_IF_THEN = 0x3 << 25 | 0x3f << 10,
    ARM_DWARF_S0 = 64,
    ARM_DWARF_D0 = 256,
};

/* As the Z0 packet numbers them. */
enum arm_trap_kind {
    TRAP_THUMB = 2,
    TRAP_THUMB_WIDE = 3,
    TRAP_A32 = 4,
};

/* What an instruction does, as far as that depends on where it is. */
struct arm_instruction {
    enum {
        OP_ANYWHERE,
        OP_INDIRECT_JUMP, /* It can run anywhere too, but does not go on to the next. */

        /* From here to OP_IF_THEN they can be emulated. */
        OP_BRANCH,         /* To `value`. */
        OP_BRANCH_IF_ZERO, /* To `value`, by register `source`. */
        OP_BRANCH_IF_NONZERO,
        OP_CALL,          /* Of `value`, whose bit 0 selects Thumb. */
        OP_CALL_REGISTER, /* Of register `source`. */
        OP_SET,           /* `destination` = `value` */
        OP_ADD,           /* `destination` = `value` + register `source` */
        OP_LOAD,          /* `destination` = the word at `value` */
        OP_IF_THEN,       /* `value` is the IT state. */

        OP_LOAD_EXCLUSIVE,
        OP_STORE_EXCLUSIVE,
        OP_SVC,
        OP_IN_PLACE, /* Anything else that may depend on its address. */
    } op;
    uint8_t size;          /* 0 if the code ends too soon. */
    bool is_computed_jump; /* It sets the PC from a register or a table, other than to return. */
    bool is_table_jump;
    bool is_undefined;
    uint8_t entry_size;   /* Of the table that follows a tbb or tbh, which `source` indexes. */
    uint8_t literal_size; /* Of data at `value` that an OP_IN_PLACE loads; else 0. */
    unsigned condition;
    unsigned destination, source;
    uint32_t value;
};

/* a32.c and thumb.c */
struct arm_instruction arm_decode_a32(const struct code *code);
struct arm_instruction arm_decode_thumb(const struct code *code);

/* The rotated constant of an A32 arithmetic instruction. */
uint32_t arm_a32_constant(uint32_t bits);

/* A vldr from the PC, which both instruction sets encode alike. */
void arm_decode_vector_literal(uint32_t bits, uint32_t pc, struct arm_instruction *it);

/* How many instructions an OP_IF_THEN makes conditional. */
static inline unsigned arm_it_block_length(const struct arm_instruction *it)
{
    return 4 - (unsigned)__builtin_ctz(it->value);
}

/* jump.c */
enum jump_outcome arm_make_jump(const struct code *code, struct regfile *registers,
                                memory_reader *read, void *context);

/* lookahead.c */
struct frame_effect arm_frame_effect(const struct code *code);

/* instructions.c */
uint64_t arm_stub_slot(const struct code *code);
extern const struct trap arm_traps[3];
const struct trap *arm_trap_at_pc(struct regfile *registers);
const struct trap *arm_fit_trap(const struct code *code);
bool arm_is_predicated(struct regfile *registers);
bool arm_ends_in_call(const uint8_t *bytes, uint64_t return_address);
struct instruction_shape arm_measure(const struct code *code);
bool arm_is_syscall(const struct code *code);
bool arm_relocate(const struct code *code, uint64_t address, struct detour_code *detour);
bool arm_emulate(const struct code *code, struct regfile *registers,
                 struct emulated_access *access);
size_t arm_atomic_sequence_exits(const struct code *code,
                                 uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS]);
