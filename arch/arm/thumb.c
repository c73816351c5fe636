/* Decodes the Thumb instruction set. A wide instruction's first halfword is the high half of
 * `bits`, as the architecture's manual writes it. */
#include "arch/arm/arm.h"
#include "arch/arm/flow.h"

enum {
    PC_READ_AHEAD = 4,
    FIRST_WIDE_HALFWORD = 0xe800,
};

#define IS(mask, pattern) ((bits & (mask)) == (pattern))

static uint32_t aligned(uint32_t pc)
{
    return pc & ~3U;
}

/* add, cmp, mov, bx and blx on any of the sixteen registers. */
static void decode_high_registers(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    it->source = bit_field(bits, 3, 4);
    it->destination = bit_field(bits, 7, 1) << 3 | bit_field(bits, 0, 3);
    it->is_computed_jump = it->source != ARM_LR && IS(0xff80, 0x4700);
    it->is_computed_jump |= IS(0xfd87, 0x4487); /* add pc, rm and mov pc, rm */
    if (IS(0xff00, 0x4700) && it->source != ARM_PC) {
        it->op = bit_field(bits, 7, 1) ? OP_CALL_REGISTER : OP_INDIRECT_JUMP;
    } else if (bits == 0x46f7) { /* mov pc, lr */
        it->op = OP_INDIRECT_JUMP;
        it->is_computed_jump = false;
    } else if (IS(0xff78, 0x4478) && it->destination != ARM_PC) { /* add rd, pc */
        it->op = OP_ADD;
        it->source = it->destination;
        it->value = pc;
    } else if (it->source == ARM_PC || it->destination == ARM_PC) {
        it->op = OP_IN_PLACE;
    }
}

/* What is left of the miscellaneous instructions: bkpt, hlt, setend, cps, and gaps. */
static bool is_unknown_miscellany(uint32_t bits)
{
    return IS(0xff00, 0xbe00) || IS(0xffc0, 0xba80) || IS(0xfe00, 0xb600) || IS(0xff00, 0xb800);
}

static void decode_narrow(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    if (IS(0xfc00, 0x4400)) {
        decode_high_registers(bits, pc, it);
    } else if (IS(0xf800, 0x4800) || IS(0xf800, 0xa000)) { /* ldr rd, [pc, #n] and adr */
        it->op = bit_field(bits, 15, 1) ? OP_SET : OP_LOAD;
        it->destination = bit_field(bits, 8, 3);
        it->value = aligned(pc) + 4 * bit_field(bits, 0, 8);
    } else if (IS(0xf500, 0xb100)) {
        it->op = bit_field(bits, 11, 1) ? OP_BRANCH_IF_NONZERO : OP_BRANCH_IF_ZERO;
        it->source = bit_field(bits, 0, 3);
        it->value = pc + (bit_field(bits, 9, 1) << 6 | bit_field(bits, 3, 5) << 1);
    } else if (IS(0xff00, 0xbd00)) { /* pop {pc} */
        it->op = OP_INDIRECT_JUMP;
    } else if (IS(0xff00, 0xbf00) && bit_field(bits, 0, 4)) {
        it->op = OP_IF_THEN;
        it->value = bit_field(bits, 0, 8);
    } else if (is_unknown_miscellany(bits) || IS(0xff00, 0xde00)) { /* Or udf. */
        it->op = OP_IN_PLACE;
        it->is_undefined = true;
    } else if (IS(0xff00, 0xdf00)) {
        it->op = OP_SVC;
    } else if (IS(0xf000, 0xd000)) {
        it->op = OP_BRANCH;
        it->condition = bit_field(bits, 8, 4);
        it->value = (uint32_t)add_signed(pc, bit_field(bits, 0, 8) << 1, 9);
    } else if (IS(0xf800, 0xe000)) {
        it->op = OP_BRANCH;
        it->value = (uint32_t)add_signed(pc, bit_field(bits, 0, 11) << 1, 12);
    }
}

static void decode_wide_branch(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    uint32_t sign = bit_field(bits, 26, 1), j1 = bit_field(bits, 13, 1),
             j2 = bit_field(bits, 11, 1);
    uint32_t low = bit_field(bits, 0, 11) << 1;
    uint32_t near = sign << 20 | j2 << 19 | j1 << 18 | bit_field(bits, 16, 6) << 12 | low;
    uint32_t far = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                   bit_field(bits, 16, 10) << 12 | low;
    if (IS(0x5000, 0x5000)) { /* bl */
        it->op = OP_CALL;
        it->value = (uint32_t)add_signed(pc, far, 25) | 1;
    } else if (IS(0x5001, 0x4001)) { /* A gap, in which the M profile has its loops. */
        it->op = OP_IN_PLACE;
    } else if (IS(0x5000, 0x4000)) { /* blx */
        it->op = OP_CALL;
        it->value = (uint32_t)add_signed(aligned(pc), far, 25);
    } else if (IS(0x5000, 0x1000)) {
        it->op = OP_BRANCH;
        it->value = (uint32_t)add_signed(pc, far, 25);
    } else if (bit_field(bits, 22, 4) < CONDITION_ALWAYS) {
        it->op = OP_BRANCH;
        it->condition = bit_field(bits, 22, 4);
        it->value = (uint32_t)add_signed(pc, near, 21);
    } else if (!IS(0xfffffff8, 0xf3af8000) && !IS(0xffffff80, 0xf3bf8f00)) {
        /* Neither a known hint nor a barrier. */
        it->op = OP_IN_PLACE;
    }
}

static void decode_wide_transfer(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    bool loads = bit_field(bits, 20, 1);
    it->destination = bit_field(bits, 12, 4);
    if (IS(0xffe00000, 0xe8400000) || IS(0xffe00040, 0xe8c00040)) {
        it->op = loads ? OP_LOAD_EXCLUSIVE : OP_STORE_EXCLUSIVE;
    } else if (IS(0xff7f0000, 0xf85f0000) && it->destination != ARM_PC) { /* ldr rd, [pc, #n] */
        uint32_t distance = bit_field(bits, 0, 12);
        it->op = OP_LOAD;
        it->value = bit_field(bits, 23, 1) ? aligned(pc) + distance : aligned(pc) - distance;
    } else if (IS(0xff3f0e00, 0xed1f0a00) || IS(0xff7f0000, 0xe95f0000)) { /* vldr and ldrd */
        arm_decode_vector_literal(bits | (IS(1 << 26, 0) ? 1U << 8 : 0), aligned(pc), it);
    } else if (IS(0xfff000e0, 0xe8d00000) || IS(0xff7ff000, 0xf85ff000)) { /* tbb; ldr pc, [pc] */
        it->op = OP_IN_PLACE;
        it->is_computed_jump = true;
        it->is_table_jump = IS(0xfff000e0, 0xe8d00000);
        it->entry_size = IS(0xffff00e0, 0xe8df0000) ? 1 + (uint8_t)bit_field(bits, 4, 1) : 0;
        it->source = bit_field(bits, 0, 4);
    } else if (bit_field(bits, 16, 4) == ARM_PC || IS(0xffc00000, 0xe8000000) ||
               IS(0xffc00000, 0xe9800000)) { /* Or srs and rfe. */
        it->op = OP_IN_PLACE;
    } else if (IS(0xfe508000, 0xe8108000) || IS(0xff70f000, 0xf850f000)) { /* Loads of the PC. */
        it->op = OP_INDIRECT_JUMP;
        it->is_computed_jump = bit_field(bits, 16, 4) != ARM_SP;
    }
}

/* adr */
static void decode_wide_address(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    uint32_t distance =
        bit_field(bits, 26, 1) << 11 | bit_field(bits, 12, 3) << 8 | bit_field(bits, 0, 8);
    it->destination = bit_field(bits, 8, 4);
    it->op = it->destination < ARM_SP && IS(1 << 23, bit_field(bits, 21, 1) << 23) ? OP_SET
                                                                                   : OP_IN_PLACE;
    it->value = bit_field(bits, 23, 1) ? aligned(pc) - distance : aligned(pc) + distance;
}

static void decode_wide(uint32_t bits, uint32_t pc, struct arm_instruction *it)
{
    if (IS(0xf8008000, 0xf0008000))
        decode_wide_branch(bits, pc, it);
    else if (IS(0xfe000000, 0xe8000000) || IS(0xfe000000, 0xf8000000) || IS(0xee000000, 0xec000000))
        decode_wide_transfer(bits, pc, it);
    else if (IS(0xfb5f0000, 0xf20f0000))
        decode_wide_address(bits, pc, it);
}

struct arm_instruction arm_decode_thumb(const struct code *code)
{
    uint32_t first = code->size >= 2 ? (uint32_t)load_le(code->bytes, 2) : 0;
    struct arm_instruction it = { .op = OP_ANYWHERE,
                                  .size = first >= FIRST_WIDE_HALFWORD ? 4 : 2,
                                  .condition = CONDITION_ALWAYS };
    if (code->size < it.size)
        return (struct arm_instruction){ .op = OP_IN_PLACE };
    uint32_t pc = (uint32_t)code->address + PC_READ_AHEAD;
    if (it.size == 2)
        decode_narrow(first, pc, &it);
    else
        decode_wide(first << 16 | (uint32_t)load_le(code->bytes + 2, 2), pc, &it);
    return it;
}
