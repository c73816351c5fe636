/* Getting past an A64 instruction without lifting the trap that covers it. */
#include "arch/aarch64/decode.h"

static const uint32_t OPCODE_BTI_C = 0xd503245f;
static const uint64_t CPSR_BTYPE = 3 << 10;
static const uint64_t PSTATE_PACM = UINT64_C(1) << 35;

static unsigned literal_size(struct instruction it)
{
    static const uint8_t sizes[2][4] = { { 4, 8, 4, 0 }, { 4, 8, 16, 0 } }; /* General; vector. */
    return sizes[bit_field(it.bits, 26, 1)][bit_field(it.bits, 30, 2)];
}

bool aarch64_ends_in_call(const uint8_t *bytes, uint64_t return_address)
{
    struct code last = { .bytes = bytes + CALL_MAX_SIZE - AARCH64_INSTRUCTION_SIZE,
                         .size = AARCH64_INSTRUCTION_SIZE };
    return return_address % AARCH64_INSTRUCTION_SIZE == 0 && is_call(decode(&last));
}

bool aarch64_is_syscall(const struct code *code)
{
    return decode(code).form == FORM_SVC;
}

/* After pacm, paciasp and its kin sign with their own address too. The flag lies beyond the 32 bits
 * that clients know as cpsr. */
bool aarch64_is_predicated(struct regfile *registers)
{
    const uint8_t *general = regfile_image(registers, REGSET_GENERAL);
    return general &&
           load_le(general + AARCH64_CPSR * sizeof(uint64_t), sizeof(uint64_t)) & PSTATE_PACM;
}

/* No register is free for an indirect jump, so the detour must be within reach of a direct one. */
bool aarch64_relocate(const struct code *code, uint64_t address, struct detour_code *detour)
{
    struct instruction it = decode(code);
    const uint32_t words[] = { it.bits, branch_to(address, code->address) };
    if (!runs_anywhere(it) || !words[1])
        return false;
    *detour = (struct detour_code){ .size = sizeof words,
                                    .jump_offset = AARCH64_INSTRUCTION_SIZE,
                                    .original_size = AARCH64_INSTRUCTION_SIZE };
    memcpy(detour->bytes, words, sizeof words);
    return true;
}

/* The general register set must be loaded. */
static uint64_t get(struct regfile *registers, unsigned number)
{
    uint64_t value = 0;
    regfile_get(registers, reg_by_number(registers->layout, number), &value);
    return value;
}

static void set(struct regfile *registers, unsigned number, uint64_t value)
{
    regfile_set(registers, reg_by_number(registers->layout, number), value);
}

static uint64_t operand(struct regfile *registers, unsigned number)
{
    return number == ZERO_REGISTER ? 0 : get(registers, number);
}

static bool branch_is_taken(struct instruction it, struct regfile *registers)
{
    uint64_t value = operand(registers, bit_field(it.bits, 0, 5));
    bool if_nonzero = bit_field(it.bits, 24, 1);
    unsigned high = bit_field(it.bits, 31, 1);
    switch (it.form) {
    case FORM_B_COND:
        return condition_holds(bit_field(it.bits, 0, 4), get(registers, AARCH64_CPSR));
    case FORM_CBZ:
        return (low_bits(value, high ? 64 : 32) != 0) == if_nonzero;
    case FORM_TBZ:
        return (value >> (high << 5 | bit_field(it.bits, 19, 5)) & 1) == if_nonzero;
    default:
        return true;
    }
}

bool aarch64_emulate(const struct code *code, struct regfile *registers,
                     struct emulated_access *access)
{
    struct instruction it = decode(code);
    unsigned destination = bit_field(it.bits, 0, 5);
    uint64_t next = it.address + AARCH64_INSTRUCTION_SIZE;
    uint64_t cpsr;
    if (!regfile_get(registers, reg_by_number(registers->layout, AARCH64_CPSR), &cpsr))
        return false;

    *access = (struct emulated_access){ 0 };
    switch (it.form) {
    case FORM_B:
    case FORM_B_COND:
    case FORM_CBZ:
    case FORM_TBZ:
        next = branch_is_taken(it, registers) ? target_of(it) : next;
        break;
    case FORM_BLR:
        next = operand(registers, bit_field(it.bits, 5, 5));
        break;
    case FORM_ADR:
        if (destination != ZERO_REGISTER)
            set(registers, destination, target_of(it));
        break;
    case FORM_LDR_LITERAL:
        if (destination == ZERO_REGISTER)
            return false;
        access->address = target_of(it);
        access->size = (uint8_t)literal_size(it);
        access->load_into = reg_by_number(registers->layout, destination);
        break;
    default:
        return false;
    }
    if (is_call(it))
        set(registers, AARCH64_LR, it.address + AARCH64_INSTRUCTION_SIZE);
    set(registers, AARCH64_PC, next);
    /* Left set after an indirect branch here, it would demand that `next` be a landing pad. */
    set(registers, AARCH64_CPSR, cpsr & ~CPSR_BTYPE);
    return true;
}

/* The returns that check a signature name no register. */
static uint64_t indirect_target(struct instruction it, struct regfile *registers)
{
    bool is_signed_return =
        it.form == FORM_RETURN_IN_PLACE || (is_return(it) && bit_field(it.bits, 11, 1));
    return aarch64_strip_return_address(
        registers, operand(registers, is_signed_return ? AARCH64_LR : bit_field(it.bits, 5, 5)));
}

enum jump_outcome aarch64_make_jump(const struct code *code, struct regfile *registers,
                                    memory_reader *read UNUSED, void *context UNUSED)
{
    struct instruction it = decode(code);
    bool is_direct = is_direct_branch(it) && !is_call(it) && it.form != FORM_CB;
    if (!regfile_image(registers, REGSET_GENERAL) ||
        (!is_direct && !is_return(it) && it.form != FORM_INDIRECT_JUMP))
        return JUMP_UNKNOWN;
    if (!branch_is_taken(it, registers))
        return JUMP_SKIPPED;
    set(registers, AARCH64_PC, is_direct ? target_of(it) : indirect_target(it, registers));
    return JUMP_MADE;
}

static bool is_literal_load(struct instruction it)
{
    return it.form == FORM_LDR_LITERAL || it.form == FORM_OTHER_LITERAL;
}

static struct instruction_shape shape_of(struct instruction it)
{
    struct instruction_shape shape = {
        .size = AARCH64_INSTRUCTION_SIZE,
        .ends_path =
            (it.form == FORM_B && !is_call(it)) || it.form == FORM_INDIRECT_JUMP || is_return(it),
        .is_return = is_return(it),
        .may_not_return = is_call(it) || (it.bits & 0xffe0001f) == 0xd4200000, /* Or brk. */
        .is_computed_jump = it.form == FORM_INDIRECT_JUMP,
    };
    if (is_direct_branch(it))
        *(is_call(it) ? &shape.call_target : &shape.jump_target) = target_of(it);
    if (is_literal_load(it))
        shape.data_size = literal_size(it);
    if (is_literal_load(it) || (it.form == FORM_ADR && !(it.bits >> 31)))
        shape.data_address = target_of(it);
    return shape;
}

static struct flow flow_of(const struct code *code)
{
    struct instruction it = decode(code);
    struct flow flow = { .shape = aarch64_measure(code) };
    if (is_call(it) || it.form >= FORM_INDIRECT_JUMP)
        flow.kind = FLOW_LEAVES;
    else if (is_direct_branch(it))
        flow.kind = FLOW_BRANCH;
    else if (it.form == FORM_LOAD_EXCLUSIVE)
        flow.kind = FLOW_LOAD_EXCLUSIVE;
    else if (it.form == FORM_STORE_EXCLUSIVE)
        flow.kind = FLOW_STORE_EXCLUSIVE;
    return flow;
}

size_t aarch64_atomic_sequence_exits(const struct code *code,
                                     uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS])
{
    return exclusive_sequence_exits(code, flow_of, exits);
}

/* A switch takes the address of a case, adds a number of instructions to it, and jumps. */
static bool takes_case(const struct code *code)
{
    for (size_t at = AARCH64_INSTRUCTION_SIZE; at <= 2 * AARCH64_INSTRUCTION_SIZE;
         at += AARCH64_INSTRUCTION_SIZE) {
        uint32_t add = decode_at(code, at).bits;
        if ((add & 0xffc01c00) == 0x8b000800 &&
            bit_field(add, 5, 5) == bit_field(decode(code).bits, 0, 5))
            return decode_at(code, at + AARCH64_INSTRUCTION_SIZE).form == FORM_INDIRECT_JUMP;
    }
    return false;
}

struct instruction_shape aarch64_measure(const struct code *code)
{
    if (code->size < AARCH64_INSTRUCTION_SIZE)
        return (struct instruction_shape){ 0 };
    struct instruction_shape shape = shape_of(decode(code));
    if (shape.data_address && !shape.data_size && takes_case(code))
        shape.data_address = 0;
    return shape;
}

struct frame_effect aarch64_control_effect(const struct code *code)
{
    struct instruction it = decode(code);
    struct frame_effect effect = { .kind = EFFECT_OTHER, .size = AARCH64_INSTRUCTION_SIZE };
    if (it.form >= FORM_B && it.form <= FORM_TBZ) {
        effect.kind = it.form == FORM_B ? EFFECT_JUMP : EFFECT_BRANCH;
        effect.target = target_of(it);
    }
    if (is_call(it))
        effect.kind = EFFECT_CALL;
    else if (it.form == FORM_INDIRECT_JUMP)
        effect.kind = EFFECT_COMPUTED_JUMP;
    else if (is_return(it))
        effect.kind = EFFECT_RETURN;
    else if (it.form == FORM_IN_PLACE && !bit_field(it.bits, 27, 1)) /* Not a literal load. */
        effect.kind = EFFECT_UNKNOWN;
    return effect;
}

/* adrp x16, page; ldr x17, [x16, #offset], perhaps after a landing pad. */
uint64_t aarch64_stub_slot(const struct code *code)
{
    size_t start = decode(code).bits == OPCODE_BTI_C ? AARCH64_INSTRUCTION_SIZE : 0;
    struct instruction page = decode_at(code, start);
    struct instruction load = decode_at(code, start + AARCH64_INSTRUCTION_SIZE);
    if ((page.bits & 0x9f00001f) != 0x90000010 || (load.bits & 0xffc003ff) != 0xf9400211)
        return 0;
    return target_of(page) + sizeof(uint64_t) * bit_field(load.bits, 10, 12);
}

/* An address is mostly made of its page and an offset, by instructions that may lie far apart. */
bool aarch64_may_refer_to(const struct code *code, uint64_t address)
{
    uint64_t offset = low_bits(address, PAGE_BITS);
    bool has_page = false, has_offset = offset == 0;
    for (size_t at = 0; at < code->size; at += AARCH64_INSTRUCTION_SIZE) {
        struct instruction it = decode_at(code, at);
        bool is_jump = it.form >= FORM_B && it.form <= FORM_TBZ && !is_call(it);
        if ((is_jump || it.form == FORM_ADR) && target_of(it) == address)
            return true;
        has_page |= it.form == FORM_ADR && target_of(it) == address - offset;
        has_offset |= (it.bits & 0xffc00000) == 0x91000000 && /* add, but not to sp */
                      bit_field(it.bits, 5, 5) != AARCH64_SP &&
                      bit_field(it.bits, 10, 12) == offset;
    }
    return has_page && has_offset;
}
