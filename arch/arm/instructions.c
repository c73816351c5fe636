/* Traps, detours and emulation, for A32 and Thumb alike. */
#include "arch/arm/arm.h"
#include "arch/arm/flow.h"

enum {
    WORD_SIZE = 4
};

/* The undefined instructions that Linux reports as SIGTRAP. */
const struct trap arm_traps[] = {
    { .kind = TRAP_A32, .size = 4, .bytes = { 0xf0, 0x01, 0xf0, 0xe7 } },
    { .kind = TRAP_THUMB, .size = 2, .bytes = { 0x01, 0xde } },
    { .kind = TRAP_THUMB_WIDE, .size = 4, .bytes = { 0xf0, 0xf7, 0x00, 0xa0 } },
};

static bool is_thumb(const struct code *code)
{
    return code->trap->kind != TRAP_A32;
}

static struct arm_instruction decode(const struct code *code)
{
    return is_thumb(code) ? arm_decode_thumb(code) : arm_decode_a32(code);
}

/* 0 if the general registers are unavailable. */
static uint32_t get(struct regfile *registers, unsigned number)
{
    uint64_t value = 0;
    regfile_get(registers, reg_by_number(registers->layout, number), &value);
    return (uint32_t)value;
}

static void set(struct regfile *registers, unsigned number, uint32_t value)
{
    regfile_set(registers, reg_by_number(registers->layout, number), value);
}

const struct trap *arm_trap_at_pc(struct regfile *registers)
{
    return arch_trap(&arch_arm, get(registers, ARM_CPSR) & ARM_CPSR_THUMB ? TRAP_THUMB : TRAP_A32);
}

/* An IT block skips a trap as it would the instruction; under a narrow one, the second half of a
 * wide instruction would then run. */
const struct trap *arm_fit_trap(const struct code *code)
{
    if (!is_thumb(code))
        return code->trap;
    return arch_trap(&arch_arm, decode(code).size == 4 ? TRAP_THUMB_WIDE : TRAP_THUMB);
}

bool arm_is_predicated(struct regfile *registers)
{
    return get(registers, ARM_CPSR) & ARM_CPSR_IF_THEN;
}

bool arm_ends_in_call(const uint8_t *bytes, uint64_t return_address)
{
    const struct trap *trap = arch_trap(&arch_arm, return_address & 1 ? TRAP_THUMB : TRAP_A32);
    for (size_t size = trap->size; size <= WORD_SIZE; size += 2) {
        struct code last = { .bytes = bytes + CALL_MAX_SIZE - size, .size = size, .trap = trap };
        struct arm_instruction it = decode(&last);
        if (it.size == size && (it.op == OP_CALL || it.op == OP_CALL_REGISTER))
            return true;
    }
    return false;
}

bool arm_is_syscall(const struct code *code)
{
    return decode(code).op == OP_SVC;
}

/* The instruction, `ldr pc, [pc, #n]`, and at the eighth byte the address to go back to. */
bool arm_relocate(const struct code *code, uint64_t address, struct detour_code *detour)
{
    struct arm_instruction it = decode(code);
    if ((it.op != OP_ANYWHERE && it.op != OP_INDIRECT_JUMP) || address % WORD_SIZE != 0)
        return false;

    uint32_t jump = !is_thumb(code) ? 0xe51ff004 : it.size == 2 ? 0xf004f8df : 0xf000f8df;
    *detour = (struct detour_code){ .size = 3 * WORD_SIZE,
                                    .jump_offset = it.size,
                                    .original_size = it.size };
    memcpy(detour->bytes, code->bytes, it.size);
    store_le(detour->bytes + it.size, WORD_SIZE, jump);
    store_le(detour->bytes + 2 * WORD_SIZE, WORD_SIZE, code->address + it.size + is_thumb(code));
    return true;
}

static void call(struct regfile *registers, uint32_t callee)
{
    uint32_t cpsr = get(registers, ARM_CPSR);
    set(registers, ARM_LR, get(registers, ARM_PC) | (cpsr & ARM_CPSR_THUMB ? 1 : 0));
    set(registers, ARM_CPSR, callee & 1 ? cpsr | ARM_CPSR_THUMB : cpsr & ~(uint32_t)ARM_CPSR_THUMB);
    set(registers, ARM_PC, callee & ~1U);
}

/* The PC is already at the next instruction. */
static void execute(const struct arm_instruction *it, struct regfile *registers,
                    struct emulated_access *access)
{
    uint32_t source = get(registers, it->source);
    switch (it->op) {
    case OP_CALL:
    case OP_CALL_REGISTER:
        call(registers, it->op == OP_CALL ? it->value : source);
        break;
    case OP_SET:
    case OP_ADD:
        set(registers, it->destination, it->value + (it->op == OP_ADD ? source : 0));
        break;
    case OP_LOAD:
        access->address = it->value;
        access->size = WORD_SIZE;
        access->load_into = reg_by_number(registers->layout, it->destination);
        break;
    case OP_IF_THEN:
        set(registers, ARM_CPSR,
            get(registers, ARM_CPSR) | (it->value & 3) << 25 | it->value >> 2 << 10);
        break;
    default:
        if (it->op == OP_BRANCH || (source == 0) == (it->op == OP_BRANCH_IF_ZERO))
            set(registers, ARM_PC, it->value);
    }
}

bool arm_emulate(const struct code *code, struct regfile *registers, struct emulated_access *access)
{
    struct arm_instruction it = decode(code);
    if (it.op < OP_BRANCH || it.op > OP_IF_THEN || !regfile_image(registers, REGSET_GENERAL) ||
        arm_is_predicated(registers))
        return false;
    *access = (struct emulated_access){ 0 };
    set(registers, ARM_PC, (uint32_t)code->address + it.size);
    if (condition_holds(it.condition, get(registers, ARM_CPSR)))
        execute(&it, registers, access);
    return true;
}

static struct instruction_shape shape_of(const struct arm_instruction *it)
{
    bool jumps = it->op == OP_BRANCH || it->op == OP_INDIRECT_JUMP || it->is_computed_jump;
    struct instruction_shape shape = {
        .size = it->size,
        .ends_path = jumps && it->condition == CONDITION_ALWAYS,
        .is_computed_jump = it->is_computed_jump,
        .is_table_jump = it->is_table_jump,
        .may_not_return = it->op == OP_CALL || it->op == OP_CALL_REGISTER || it->is_undefined,
        .is_return = it->op == OP_INDIRECT_JUMP && !it->is_computed_jump,
        .data_size = it->op == OP_LOAD ? WORD_SIZE : it->literal_size,
    };
    if (it->op >= OP_BRANCH && it->op <= OP_BRANCH_IF_NONZERO)
        shape.jump_target = it->value;
    else if (it->op == OP_CALL)
        shape.call_target = it->value & ~1U;
    else if (it->op == OP_IF_THEN)
        shape.predicates = arm_it_block_length(it);
    else if (it->op == OP_SET || shape.data_size)
        shape.data_address = it->value;
    return shape;
}

static struct flow flow_of(const struct code *code)
{
    struct arm_instruction it = decode(code);
    struct flow flow = { it.is_computed_jump ? FLOW_LEAVES : FLOW_PLAIN, shape_of(&it) };
    switch (it.op) {
    case OP_LOAD_EXCLUSIVE:
        flow.kind = FLOW_LOAD_EXCLUSIVE;
        break;
    case OP_STORE_EXCLUSIVE:
        flow.kind = FLOW_STORE_EXCLUSIVE;
        break;
    case OP_BRANCH:
    case OP_BRANCH_IF_ZERO:
    case OP_BRANCH_IF_NONZERO:
        flow.kind = FLOW_BRANCH;
        break;
    case OP_INDIRECT_JUMP:
    case OP_CALL:
    case OP_CALL_REGISTER:
    case OP_SVC:
        flow.kind = FLOW_LEAVES;
        break;
    default:
        break;
    }
    return flow;
}

size_t arm_atomic_sequence_exits(const struct code *code, uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS])
{
    return exclusive_sequence_exits(code, flow_of, exits);
}

static struct arm_instruction decode_next(struct code *rest)
{
    struct arm_instruction it = decode(rest);
    *rest = (struct code){ rest->address + it.size, rest->bytes + it.size, rest->size - it.size,
                           rest->trap };
    return it;
}

/* A Thumb switch is cmp rn, #last; bhi; and tbb or tbh. Only the first tells the table's size. */
static void find_table(struct code rest, struct instruction_shape *shape)
{
    uint32_t bits = (uint32_t)load_le(rest.bytes, shape->size);
    bool is_wide = (bits & 0xff00fff0) == 0x0f00f1b0;
    if (!is_wide && (bits & 0xf800) != 0x2800)
        return;
    decode_next(&rest);
    struct arm_instruction check = decode_next(&rest), jump = decode_next(&rest);
    if (check.condition != CONDITION_HIGHER || !jump.entry_size ||
        jump.source != (is_wide ? bit_field(bits, 0, 4) : bit_field(bits, 8, 3)))
        return;
    shape->entry_size = jump.entry_size;
    shape->data_address = rest.address;
    shape->data_size = ((bit_field(bits, is_wide ? 16 : 0, 8) + 1) * jump.entry_size + 1) & ~1U;
}

struct instruction_shape arm_measure(const struct code *code)
{
    struct instruction_shape shape = flow_of(code).shape;
    if (is_thumb(code))
        find_table(*code, &shape);
    return shape;
}

/* add ip, pc, #n; any number of add ip, ip, #n; ldr pc, [ip, #n]! Thumb code enters by bx pc. */
uint64_t arm_stub_slot(const struct code *code)
{
    size_t start = code->size >= WORD_SIZE && load_le(code->bytes, 2) == 0x4778 ? WORD_SIZE : 0;
    uint32_t slot = (uint32_t)(code->address + start) + 2 * WORD_SIZE;
    for (size_t at = start; at + WORD_SIZE <= code->size; at += WORD_SIZE) {
        uint32_t bits = (uint32_t)load_le(code->bytes + at, WORD_SIZE);
        if (at > start && bits >> 12 == 0xe5bcf)
            return slot + bit_field(bits, 0, 12);
        if (bits >> 12 != (at == start ? 0xe28fc : 0xe28cc))
            break;
        slot += arm_a32_constant(bits);
    }
    return 0;
}
