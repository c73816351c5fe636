/* Where a jump or a return leads, for given registers, in A32 and Thumb alike. */
#include "arch/arm/arm.h"
#include "arch/arm/flow.h"

enum {
    WORD_SIZE = 4
};

struct machine {
    uint32_t r[ARM_CPSR + 1]; /* The PC is as the instruction reads it. */
    bool is_thumb;
    memory_reader *read;
    void *context;
    bool failed;
};

static uint32_t load(struct machine *machine, uint32_t address)
{
    uint32_t value = 0;
    machine->failed |= machine->read(machine->context, address, &value, WORD_SIZE) != WORD_SIZE;
    return value;
}

/* Each of these returns the target, with bit 0 set for Thumb code. Thumb's wide instructions keep
 * the base register, and the flags for writing it back, where A32 does. */

static uint32_t load_multiple(struct machine *machine, uint32_t bits)
{
    unsigned base = bit_field(bits, 16, 4);
    bool before = bit_field(bits, 24, 1), up = bit_field(bits, 23, 1);
    uint32_t size = WORD_SIZE * (uint32_t)__builtin_popcount(bit_field(bits, 0, 16));
    uint32_t at = machine->r[base] - (up ? 0 : size) + (before == up ? WORD_SIZE : 0);
    uint32_t words[ARM_PC + 1] = { 0 }, *word = words;
    machine->failed |= machine->read(machine->context, at, words, size) != size;
    if (bit_field(bits, 21, 1))
        machine->r[base] += up ? size : -size;
    for (unsigned i = 0; i < ARM_PC; i++) {
        if (bit_field(bits, i, 1))
            machine->r[i] = *word++;
    }
    return *word;
}

static uint32_t narrow_pop(struct machine *machine, uint32_t bits)
{
    return load_multiple(machine, 0xe8bd8000 | bit_field(bits, 0, 8));
}

static uint32_t load_indexed(struct machine *machine, uint32_t bits, uint32_t offset, bool before,
                             bool writes_back)
{
    unsigned base = bit_field(bits, 16, 4);
    uint32_t address = base == ARM_PC ? machine->r[base] & ~3U : machine->r[base];
    if (writes_back)
        machine->r[base] += offset;
    return load(machine, before ? address + offset : address);
}

static uint32_t shifted_register(const struct machine *machine, uint32_t bits)
{
    return machine->r[bit_field(bits, 0, 4)] << bit_field(bits, 7, 5);
}

static uint32_t a32_load(struct machine *machine, uint32_t bits)
{
    uint32_t offset =
        bit_field(bits, 25, 1) ? shifted_register(machine, bits) : bit_field(bits, 0, 12);
    bool before = bit_field(bits, 24, 1);
    return load_indexed(machine, bits, bit_field(bits, 23, 1) ? offset : -offset, before,
                        !before || bit_field(bits, 21, 1));
}

static uint32_t wide_load_far(struct machine *machine, uint32_t bits)
{
    uint32_t offset = bit_field(bits, 0, 12);
    return load_indexed(machine, bits, bit_field(bits, 23, 1) ? offset : -offset, true, false);
}

static uint32_t wide_load_near(struct machine *machine, uint32_t bits)
{
    uint32_t offset = bit_field(bits, 0, 8);
    return load_indexed(machine, bits, bit_field(bits, 9, 1) ? offset : -offset,
                        bit_field(bits, 10, 1), bit_field(bits, 8, 1));
}

static uint32_t wide_load_by_register(struct machine *machine, uint32_t bits)
{
    uint32_t offset = machine->r[bit_field(bits, 0, 4)] << bit_field(bits, 4, 2);
    return load_indexed(machine, bits, offset, true, false);
}

static uint32_t a32_exchange(struct machine *machine, uint32_t bits)
{
    return machine->r[bit_field(bits, 0, 4)];
}

static uint32_t a32_move(struct machine *machine, uint32_t bits)
{
    return shifted_register(machine, bits);
}

static uint32_t a32_add_or_subtract(struct machine *machine, uint32_t bits)
{
    uint32_t amount =
        bit_field(bits, 25, 1) ? arm_a32_constant(bits) : shifted_register(machine, bits);
    return machine->r[bit_field(bits, 16, 4)] + (bit_field(bits, 23, 1) ? amount : -amount);
}

static uint32_t narrow_exchange(struct machine *machine, uint32_t bits)
{
    return machine->r[bit_field(bits, 3, 4)];
}

static uint32_t narrow_move_or_add(struct machine *machine, uint32_t bits)
{
    return (narrow_exchange(machine, bits) + (bit_field(bits, 9, 1) ? 0 : machine->r[ARM_PC])) | 1;
}

/* In each table the first match counts, and the last row matches all. */
struct jump_form {
    uint32_t mask, bits;
    uint32_t (*target)(struct machine *machine, uint32_t bits);
};

static const struct jump_form a32_forms[] = {
    { 0x0ffffff0, 0x012fff10, a32_exchange },
    { 0x0e508000, 0x08108000, load_multiple },
    { 0x0e50f000, 0x0410f000, a32_load },
    { 0x0e50f070, 0x0610f000, a32_load },
    { 0x0ffff070, 0x01a0f000, a32_move },
    { 0x0ff0f070, 0x0080f000, a32_add_or_subtract },
    { 0x0ff0f070, 0x0040f000, a32_add_or_subtract },
    { 0x0ff0f000, 0x0280f000, a32_add_or_subtract },
    { 0x0ff0f000, 0x0240f000, a32_add_or_subtract },
    { 0 },
};

static const struct jump_form narrow_forms[] = {
    { 0xff80, 0x4700, narrow_exchange },
    { 0xfd87, 0x4487, narrow_move_or_add },
    { 0xff00, 0xbd00, narrow_pop },
    { 0 },
};

static const struct jump_form wide_forms[] = {
    { 0xffd08000, 0xe8908000, load_multiple },
    { 0xffd08000, 0xe9108000, load_multiple },
    { 0xff7ff000, 0xf85ff000, wide_load_far },
    { 0xfff0f000, 0xf8d0f000, wide_load_far },
    { 0xfff0f800, 0xf850f800, wide_load_near },
    { 0xfff0ffc0, 0xf850f000, wide_load_by_register },
    { 0 },
};

static uint32_t indirect_target(struct machine *machine, const struct code *code, size_t size)
{
    uint32_t bits = (uint32_t)load_le(code->bytes, size);
    const struct jump_form *form = !machine->is_thumb ? a32_forms
                                   : size == 2        ? narrow_forms
                                                      : wide_forms;
    if (form == wide_forms)
        bits = bits << 16 | bits >> 16;
    while ((bits & form->mask) != form->bits)
        form++;
    machine->failed |= !form->target;
    return form->target ? form->target(machine, bits) : 0;
}

static bool is_taken(const struct machine *machine, const struct arm_instruction *it)
{
    uint32_t cpsr = machine->r[ARM_CPSR];
    if (it->op == OP_BRANCH_IF_ZERO || it->op == OP_BRANCH_IF_NONZERO)
        return (machine->r[it->source] == 0) == (it->op == OP_BRANCH_IF_ZERO);
    return condition_holds(cpsr & ARM_CPSR_IF_THEN ? bit_field(cpsr, 12, 4) : it->condition, cpsr);
}

enum jump_outcome arm_make_jump(const struct code *code, struct regfile *registers,
                                memory_reader *read, void *context)
{
    struct machine machine = { .is_thumb = code->trap->kind != TRAP_A32,
                               .read = read,
                               .context = context };
    struct arm_instruction it = (machine.is_thumb ? arm_decode_thumb : arm_decode_a32)(code);
    bool is_direct = it.op >= OP_BRANCH && it.op <= OP_BRANCH_IF_NONZERO;
    uint8_t *general = regfile_image(registers, REGSET_GENERAL);
    if (!general || (!is_direct && it.op != OP_INDIRECT_JUMP && !it.is_computed_jump))
        return JUMP_UNKNOWN;
    memcpy(machine.r, general, sizeof machine.r);
    if (!is_taken(&machine, &it))
        return JUMP_SKIPPED;

    machine.r[ARM_PC] = (uint32_t)code->address + (machine.is_thumb ? 1U : 2U) * WORD_SIZE;
    uint32_t target =
        is_direct ? it.value | machine.is_thumb : indirect_target(&machine, code, it.size);
    machine.r[ARM_PC] = target & ~1U;
    machine.r[ARM_CPSR] &= ~(uint32_t)(ARM_CPSR_THUMB | ARM_CPSR_IF_THEN);
    machine.r[ARM_CPSR] |= target & 1 ? ARM_CPSR_THUMB : 0;
    memcpy(general, machine.r, sizeof machine.r);
    return machine.failed ? JUMP_UNKNOWN : JUMP_MADE;
}
