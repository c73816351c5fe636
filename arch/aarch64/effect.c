/* What an A64 instruction does to its function's frame. */
#include "arch/aarch64/aarch64.h"
#include "arch/arm/flow.h"
#include "base/macros.h"

/* In most instructions, the number of sp names the zero register. */
static uint64_t destination(unsigned number)
{
    return number == AARCH64_SP ? 0 : UINT64_C(1) << number;
}

static void assign(struct frame_effect *effect, unsigned reg, unsigned source, int64_t offset)
{
    effect->kind = EFFECT_ASSIGN;
    effect->reg = (int)reg;
    effect->source = (int)source;
    effect->offset = (uint64_t)offset;
}

static void add_immediate(uint32_t bits, struct frame_effect *effect)
{
    int64_t amount = bit_field(bits, 10, 12) << 12 * bit_field(bits, 22, 1);
    assign(effect, bit_field(bits, 0, 5), bit_field(bits, 5, 5),
           bit_field(bits, 30, 1) ? -amount : amount);
}

static void move_immediate(uint32_t bits, struct frame_effect *effect)
{
    effect->kind = EFFECT_CONSTANT;
    effect->reg = (int)bit_field(bits, 0, 5);
    effect->offset = bit_field(bits, 5, 16);
}

static void transfer_pair(uint32_t bits, struct frame_effect *effect)
{
    if (!bit_field(bits, 22, 1))
        effect->written = 0;
    else
        effect->written |= destination(bit_field(bits, 10, 5));
    unsigned base = bit_field(bits, 5, 5), width = bit_field(bits, 30, 2);
    int64_t size = 4 << (bit_field(bits, 26, 1) ? width : width / 2);
    if (bit_field(bits, 23, 1))
        assign(effect, base, base, size * sign_extend(bit_field(bits, 15, 7), 7));
}

static void transfer_and_advance(uint32_t bits, struct frame_effect *effect)
{
    unsigned base = bit_field(bits, 5, 5);
    assign(effect, base, base, sign_extend(bit_field(bits, 12, 9), 9));
}

static void compute_sp(uint32_t bits UNUSED, struct frame_effect *effect)
{
    effect->written = UINT64_C(1) << AARCH64_SP;
}

static const struct {
    uint32_t mask, bits;
    void (*describe)(uint32_t bits, struct frame_effect *effect);
} forms[] = {
    { 0xbf800000, 0x91000000, add_immediate }, /* And sub, and mov to or from sp. */
    { 0x7fe00000, 0x52800000, move_immediate },
    { 0x3a000000, 0x28000000, transfer_pair },
    { 0x3b200400, 0x38000400, transfer_and_advance },
    { 0x3fe0001f, 0x0b20001f, compute_sp }, /* add or sub of a register */
    { 0x7f80001f, 0x1200001f, compute_sp }, /* and */
    { 0xffa0f01f, 0x0420501f, compute_sp }, /* addvl and its kin */
};

struct frame_effect aarch64_frame_effect(const struct code *code)
{
    struct frame_effect effect = aarch64_control_effect(code);
    if (effect.kind != EFFECT_OTHER)
        return effect;
    uint32_t bits = (uint32_t)load_le(code->bytes, AARCH64_INSTRUCTION_SIZE);
    effect.written = destination(bit_field(bits, 0, 5));
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if ((bits & forms[i].mask) == forms[i].bits)
            forms[i].describe(bits, &effect);
    }
    return effect;
}
