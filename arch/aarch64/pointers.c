/* What an A64 instruction does with pointers. Only the commonest instructions are understood. */
#include "arch/aarch64/decode.h"

static void set_destination(uint32_t bits, bool is_whole, struct pointer_flow *flow)
{
    if (is_whole && bit_field(bits, 0, 5) != ZERO_REGISTER)
        flow->to = (int)bit_field(bits, 0, 5);
}

static void add_immediate(uint32_t bits, struct pointer_flow *flow)
{
    int64_t amount = bit_field(bits, 10, 12) << 12 * bit_field(bits, 22, 1);
    flow->kind = POINTER_ADDED;
    flow->to = (int)bit_field(bits, 0, 5);
    flow->offset = bit_field(bits, 30, 1) ? -amount : amount;
}

static void copy(uint32_t bits, struct pointer_flow *flow)
{
    flow->kind = POINTER_ADDED;
    flow->base = (int)bit_field(bits, 16, 5);
    set_destination(bits, flow->base != ZERO_REGISTER, flow);
}

/* `mode` is 1 to advance the base after the access, and 3 to do so before. */
static void add_access(bool is_load, int64_t offset, unsigned mode, struct pointer_flow *flow)
{
    flow->kind = is_load ? POINTER_READ : POINTER_WRITTEN;
    flow->offset = mode == 1 ? 0 : offset;
    flow->advance = mode % 2 ? offset : 0;
    if (!is_load)
        flow->spoiled = 0;
}

static void transfer(uint32_t bits, struct pointer_flow *flow)
{
    unsigned scale = bit_field(bits, 30, 2);
    bool is_load = bit_field(bits, 22, 2);
    if (bit_field(bits, 24, 1))
        add_access(is_load, bit_field(bits, 10, 12) << scale, 0, flow);
    else
        add_access(is_load, sign_extend(bit_field(bits, 12, 9), 9), bit_field(bits, 10, 2), flow);
    set_destination(bits, is_load && scale == 3, flow);
}

static void transfer_pair(uint32_t bits, struct pointer_flow *flow)
{
    bool is_load = bit_field(bits, 22, 1), is_wide = bit_field(bits, 31, 1);
    flow->spoiled |= UINT64_C(1) << bit_field(bits, 10, 5);
    add_access(is_load, sign_extend(bit_field(bits, 15, 7), 7) * (is_wide ? 8 : 4),
               bit_field(bits, 23, 2), flow);
    set_destination(bits, is_load && is_wide, flow);
}

static void sign_return_address(uint32_t bits UNUSED, struct pointer_flow *flow)
{
    flow->spoiled = UINT64_C(1) << AARCH64_LR;
}

static void compute(uint32_t bits UNUSED, struct pointer_flow *flow UNUSED)
{
}

/* The first match counts. */
static const struct {
    uint32_t mask, bits;
    void (*describe)(uint32_t bits, struct pointer_flow *flow);
} forms[] = {
    { 0xbf800000, 0x91000000, add_immediate },
    { 0xffe0ffe0, 0xaa0003e0, copy },
    { 0xfe800000, 0xf8800000, NULL }, /* prfm */
    { 0x3f000000, 0x39000000, transfer },
    { 0x3f200000, 0x38000000, transfer },
    { 0x7e000000, 0x28000000, transfer_pair },
    { 0xffffffbf, 0xd503233f, sign_return_address },
    { 0xffffff3f, 0xd503241f, sign_return_address }, /* bti, which does less. */
    { 0xffffffff, 0xd503201f, sign_return_address }, /* So does nop. */
    { 0x1c000000, 0x10000000, compute },             /* With a constant. */
    { 0x0e000000, 0x0a000000, compute },             /* With registers. */
};

struct pointer_flow aarch64_pointer_flow(const struct code *code)
{
    struct instruction it = decode(code);
    struct pointer_flow flow = { AARCH64_INSTRUCTION_SIZE, it.address + AARCH64_INSTRUCTION_SIZE,
                                 .to = NO_DWARF_NUMBER, .base = (int)bit_field(it.bits, 5, 5) };
    if (it.form == FORM_B && !is_call(it)) {
        flow.next = target_of(it);
        return flow;
    }
    size_t i = 0;
    while (i < COUNT_OF(forms) && (it.bits & forms[i].mask) != forms[i].bits)
        i++;
    if (i == COUNT_OF(forms) || !forms[i].describe ||
        (it.form != FORM_ANYWHERE && it.form != FORM_ADR))
        return (struct pointer_flow){ 0 };
    flow.spoiled = UINT64_C(1) << bit_field(it.bits, 0, 5);
    forms[i].describe(it.bits, &flow);
    return flow;
}
