/* Decodes the A32 instruction set. Where a field might name the PC and the case is rare, the
 * answer is OP_IN_PLACE, which is slow but never wrong. */
#include "arch/arm/arm.h"
#include "arch/arm/flow.h"

enum {
    A32_SIZE = 4,
    PC_READ_AHEAD = 8,
    UNCONDITIONAL = 15,
};

#define IS(mask, pattern) ((bits & (mask)) == (pattern))

static uint32_t branch_target(uint32_t bits, uint32_t pc)
{
    return (uint32_t)add_signed(pc, bit_field(bits, 0, 24) << 2, 26);
}

uint32_t arm_a32_constant(uint32_t bits)
{
    uint64_t twice = bit_field(bits, 0, 8) * UINT64_C(0x100000001);
    return (uint32_t)(twice >> 2 * bit_field(bits, 8, 4));
}

void arm_decode_vector_literal(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    uint32_t distance = 4 * bit_field(bits, 0, 8);
    it->op = OP_IN_PLACE;
    it->value = bit_field(bits, 23, 1) ? pc + distance : pc - distance;
    it->literal_size = bit_field(bits, 8, 1) ? 8 : 4;
}

static void decode_unconditional(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    it->condition = CONDITION_ALWAYS;
    if (IS(0xfe000000, 0xfa000000)) { /* blx */
        it->op = OP_CALL;
        it->value = branch_target(bits, pc) + 2 * bit_field(bits, 24, 1) + 1;
    } else if (IS(0xfe000000, 0xf2000000) || IS(0xffffff00, 0xf57ff000) ||
               (IS(0xff100000, 0xf4000000) && bit_field(bits, 16, 4) != ARM_PC)) {
        it->op = OP_ANYWHERE; /* SIMD arithmetic, barriers, SIMD loads and stores. */
    }
}

/* The forms that compilers use to reach data from the PC, for a destination other than the PC. */
static void decode_pc_relative(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    if (IS(0x0f7f0000, 0x051f0000)) { /* ldr rd, [pc, #n] */
        it->op = OP_LOAD;
        it->value =
            bit_field(bits, 23, 1) ? pc + bit_field(bits, 0, 12) : pc - bit_field(bits, 0, 12);
    } else if (IS(0x0fff0000, 0x028f0000) || IS(0x0fff0000, 0x024f0000)) { /* adr */
        it->op = OP_SET;
        it->value =
            bit_field(bits, 23, 1) ? pc + arm_a32_constant(bits) : pc - arm_a32_constant(bits);
    } else if (IS(0x0fff0ff0, 0x008f0000) && it->source != ARM_PC) { /* add rd, pc, rm */
        it->op = OP_ADD;
        it->value = pc;
    } else if (IS(0x0f3f0e00, 0x0d1f0a00)) { /* vldr */
        arm_decode_vector_literal(bits, pc, it);
    }
}

static bool may_name_pc(uint32_t bits)
{
    bool base = bit_field(bits, 16, 4) == ARM_PC;
    bool destination = bit_field(bits, 12, 4) == ARM_PC;
    bool source = bit_field(bits, 0, 4) == ARM_PC;
    if (IS(0x0fb00000, 0x03000000) || IS(0x0f0f00f0, 0x060f0070)) /* movw, movt; uxtb and kin */
        return destination;
    if (IS(0x0fffff00, 0x0320f000) || IS(0x0f000000, 0x0e000000)) /* Hints; VFP arithmetic. */
        return false;
    switch (bit_field(bits, 25, 3)) {
    case 0: /* Arithmetic on registers. */
    case 3: /* Loads and stores with an index. */
        return base || destination || source;
    case 4: /* ldm and stm */
        return base || bit_field(bits, ARM_PC, 1);
    case 6: /* VFP loads and stores. */
        return base;
    default:
        return base || destination;
    }
}

/* Among the comparisons that set no flags lie bkpt, hvc, eret and gaps. */
static bool is_unknown_miscellany(uint32_t bits)
{
    return IS(0x0f900080, 0x01000000) && !IS(0x0f9000e0, 0x01000040) /* crc32, qadd */;
}

/* Arithmetic into the PC, or a load of it. */
static bool computes_pc(uint32_t bits)
{
    bool is_arithmetic = IS(0x0c000000, 0) && !IS(0x01800000, 0x01000000) /* Comparisons. */ &&
                         !IS(0x02000090, 0x00000090) /* Multiplications. */;
    bool is_load = IS(0x0c500000, 0x04100000) && !IS(0x02000010, 0x02000010) /* Media. */;
    return IS(0x0e108000, 0x08108000) /* ldm */ ||
           ((is_arithmetic || is_load) && bit_field(bits, 12, 4) == ARM_PC);
}

/* pop {pc} in its two forms; mov pc, lr; and ldm of both sp and pc, from sp or fp. */
static bool is_other_return(uint32_t bits)
{
    return IS(0x0fff8000, 0x08bd8000) || IS(0x0fffffff, 0x049df004) || IS(0x0fffffff, 0x01a0f00e) ||
           IS(0x0fffa000, 0x089da000) || IS(0x0fffa000, 0x091ba000);
}

static void decode_conditional(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    if (IS(0x0e000000, 0x0a000000)) {
        it->op = bit_field(bits, 24, 1) ? OP_CALL : OP_BRANCH;
        it->value = branch_target(bits, pc);
    } else if (IS(0x0fffffd0, 0x012fff10)) { /* bx and blx */
        if (it->source != ARM_PC)
            it->op = bit_field(bits, 5, 1) ? OP_CALL_REGISTER : OP_INDIRECT_JUMP;
        it->is_computed_jump = it->op != OP_CALL_REGISTER && it->source != ARM_LR;
    } else if (is_other_return(bits)) {
        it->op = OP_INDIRECT_JUMP;
    } else if (IS(0x0f800ef0, 0x01800e90)) {
        it->op = bit_field(bits, 20, 1) ? OP_LOAD_EXCLUSIVE : OP_STORE_EXCLUSIVE;
    } else if (IS(0x0f000000, 0x0f000000)) {
        it->op = OP_SVC;
    } else if (is_unknown_miscellany(bits) || IS(0x0ff000f0, 0x07f000f0)) { /* Or udf. */
        it->op = OP_IN_PLACE;
        it->is_undefined = bit_field(bits, 25, 1);
    } else if (computes_pc(bits)) {
        it->is_computed_jump = true;
        /* add pc, pc, rm, lsl #2 and ldr pc, [pc, rm, lsl #2] */
        it->is_table_jump = IS(0x0ffffff0, 0x008ff100) || IS(0x0ffffff0, 0x079ff100);
    } else if (!may_name_pc(bits)) {
        it->op = OP_ANYWHERE;
    } else if (it->destination != ARM_PC) {
        decode_pc_relative(bits, pc, it);
    }
}

struct arm_instruction arm_decode_a32(const struct code *code)
{
    if (code->size < A32_SIZE)
        return (struct arm_instruction){ .op = OP_IN_PLACE };
    uint32_t bits = (uint32_t)load_le(code->bytes, A32_SIZE);
    uint32_t pc = (uint32_t)code->address + PC_READ_AHEAD;
    struct arm_instruction it = {
        .op = OP_IN_PLACE,
        .size = A32_SIZE,
        .condition = bit_field(bits, 28, 4),
        .destination = bit_field(bits, 12, 4),
        .source = bit_field(bits, 0, 4),
    };
    (it.condition == UNCONDITIONAL ? decode_unconditional : decode_conditional)(bits, pc, &it);
    return it;
}
