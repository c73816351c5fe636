/* The few forms of x86-64 instructions that generated code needs. */
#pragma once

#include "arch/generator.h"

/* As instructions number them. */
enum x86_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    X86_REGISTER_COUNT
};

/* Opcodes that a ModRM byte follows, with any 0x0f first. */
enum x86_opcode {
    X86_WIDE = 0x10000, /* Its operands have 64 bits. */
    X86_STORE8 = 0x88,
    X86_STORE32 = 0x89,
    X86_STORE = X86_WIDE | X86_STORE32,
    X86_LOAD8 = 0x0fb6,
    X86_LOAD16 = 0x0fb7,
    X86_LOAD32 = 0x8b,
    X86_LOAD = X86_WIDE | X86_LOAD32,
    X86_STORE_SELECTOR = 0x8c,
    X86_LEA = X86_WIDE | 0x8d,
    X86_CMPXCHG32 = 0x0fb1,
    X86_XADD32 = 0x0fc1,
    X86_FXSAVE = X86_WIDE | 0x0fae, /* With 0 as its register. */
};

#define X86_BYTES(out, literal) buffer_add((out)->code, literal, sizeof(literal) - 1)

/* Its DWARF number. */
unsigned x86_slot_of(enum x86_register reg);

static inline bool x86_fits_32(uint64_t number)
{
    return (int64_t)number == (int32_t)number;
}

/* An instruction whose operands are `reg` and the memory at `offset` from `base`. */
void x86_access(struct emitter *out, enum x86_opcode opcode, unsigned reg, enum x86_register base,
                int64_t offset);

/* The shortest move of a number that leaves the flags alone. */
void x86_set(struct emitter *out, enum x86_register reg, uint64_t number);

/* The four bytes that end an instruction that refers to `target`. */
void x86_relative(struct emitter *out, uint64_t target);
