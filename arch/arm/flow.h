/* What the A64, A32 and Thumb instruction sets have in common: condition codes, and sequences from
 * a load-exclusive to its store. */
#pragma once

#include "arch/arch.h"
#include "base/bytes.h"

enum {
    CONDITION_HIGHER = 8,
    CONDITION_ALWAYS = 14,
};

/* `count` bits of an instruction, from bit `low` up. */
static inline uint32_t bit_field(uint32_t instruction, unsigned low, unsigned count)
{
    return (uint32_t)low_bits(instruction >> low, count);
}

/* `base` plus a signed distance that is `bits` wide. */
static inline uint64_t add_signed(uint64_t base, uint64_t distance, unsigned bits)
{
    return base + (uint64_t)sign_extend(distance, bits);
}

/* `status` is a CPSR, with N, Z, C and V at the top of its 32 bits. */
bool condition_holds(unsigned condition, uint64_t status);

/* What one instruction means to an exclusive sequence. */
struct flow {
    enum {
        FLOW_PLAIN,
        FLOW_LOAD_EXCLUSIVE,
        FLOW_STORE_EXCLUSIVE,
        FLOW_BRANCH, /* To `shape.jump_target`, perhaps under a condition. */
        FLOW_LEAVES, /* To somewhere that the instruction does not say. */
    } kind;
    struct instruction_shape shape;
};

/* As struct arch's atomic_sequence_exits, given how to decode the first instruction of some code.
 */
size_t exclusive_sequence_exits(const struct code *code, struct flow (*decode)(const struct code *),
                                uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS]);
