/* Windows in A64 code. Each is one instruction. */
#include "arch/window.h"

#include "arch/aarch64/decode.h"

static const uint32_t OPCODE_ADRP = 0x90000000;
static const uint32_t OPCODE_ADD = 0x91000000;
static const uint32_t OPCODE_LDR = 0xb9400000;
static const uint32_t OPCODE_MOVZ = 0x52800000;
static const uint32_t OPCODE_PACM = 0xd50324ff;
static const uint32_t WIDE_LOAD_BIT = 1 << 30;
static const uint32_t INDIRECT_LINK_BIT = 1 << 21;

static bool aim(struct jump_bytes *jump, uint64_t target)
{
    uint32_t branch = branch_to(jump->address, target);
    store_le(jump->bytes, sizeof branch, branch);
    return branch;
}

struct builder {
    struct moved *moved;
    uint64_t address;
};

static uint64_t here(const struct builder *builder)
{
    return builder->address + builder->moved->size;
}

/* False for 0, which stands for an instruction that could not be made. */
static bool add(const struct builder *builder, uint32_t bits)
{
    store_le(builder->moved->bytes + builder->moved->size, sizeof bits, bits);
    builder->moved->size += sizeof bits;
    return bits;
}

static bool add_branch(const struct builder *builder, uint64_t target)
{
    return add(builder, branch_to(here(builder), target));
}

static bool add_address(const struct builder *builder, unsigned reg, uint64_t address)
{
    uint64_t pages = (address >> PAGE_BITS) - (here(builder) >> PAGE_BITS);
    uint32_t offset = (uint32_t)low_bits(address, PAGE_BITS);
    return reg != ZERO_REGISTER && add_signed(0, pages, 21) == pages &&
           add(builder, OPCODE_ADRP | bit_field((uint32_t)pages, 0, 2) << 29 |
                            bit_field((uint32_t)pages, 2, 19) << 5 | reg) &&
           (!offset || add(builder, OPCODE_ADD | offset << 10 | reg << 5 | reg));
}

/* CONDITION 1f; b 2f; 1: b TARGET; 2: */
static bool add_conditional(const struct builder *builder, struct instruction it)
{
    uint32_t distance_field = (uint32_t)low_bits(UINT64_MAX, distance_width(it.form)) << 5;
    return add(builder, (it.bits & ~distance_field) | 2 << 5) &&
           add_branch(builder, here(builder) + 2 * sizeof it.bits) &&
           add_branch(builder, target_of(it));
}

/* From a trampoline's unguarded page, br may go wherever blr may. */
static bool add_call(const struct builder *builder, struct instruction it)
{
    if (!add_address(builder, AARCH64_LR, it.address + AARCH64_INSTRUCTION_SIZE))
        return false;
    if (it.form == FORM_B)
        return add_branch(builder, target_of(it));
    return bit_field(it.bits, 5, 5) != AARCH64_LR && bit_field(it.bits, 0, 5) != AARCH64_LR &&
           add(builder, it.bits & ~INDIRECT_LINK_BIT);
}

static bool move(const struct code *code, uint64_t address, struct moved *moved)
{
    struct instruction it = decode(code);
    struct builder builder = { moved, address };
    unsigned reg = bit_field(it.bits, 0, 5);
    *moved = (struct moved){ .original_size = AARCH64_INSTRUCTION_SIZE };
    if (is_call(it))
        return add_call(&builder, it);
    if (it.form == FORM_B)
        return add_branch(&builder, target_of(it));
    if (is_direct_branch(it))
        return add_conditional(&builder, it);
    if (it.form == FORM_ADR)
        return add_address(&builder, reg, target_of(it));
    if (it.form == FORM_LDR_LITERAL)
        return add_address(&builder, reg, target_of(it)) &&
               add(&builder, OPCODE_LDR | (it.bits & WIDE_LOAD_BIT) | reg << 5 | reg);
    return runs_anywhere(it) && add(&builder, it.bits);
}

/* Whether the nearest exclusive access in one direction is of this form. */
static bool nearest_exclusive_is(const struct code *function, size_t offset, int direction,
                                 enum form form)
{
    for (size_t far = AARCH64_INSTRUCTION_SIZE; far <= ATOMIC_SEQUENCE_MAX_SIZE;
         far += AARCH64_INSTRUCTION_SIZE) {
        if (direction < 0 && far > offset)
            break;
        struct instruction it = decode_at(function, direction < 0 ? offset - far : offset + far);
        if (it.form == FORM_LOAD_EXCLUSIVE || it.form == FORM_STORE_EXCLUSIVE)
            return it.form == form;
        if (is_return(it) || it.form == FORM_B)
            break;
    }
    return false;
}

/* A store between a load-exclusive and its own can make that fail every time. pacm and movprfx act
 * on the very next instruction. */
static bool is_bound_to_others(const struct code *function, size_t offset)
{
    uint32_t before = offset ? decode_at(function, offset - AARCH64_INSTRUCTION_SIZE).bits : 0;
    return before == OPCODE_PACM || (before & 0xfffffc00) == 0x0420bc00 ||
           (before & 0xff3ee000) == 0x04102000 ||
           nearest_exclusive_is(function, offset, -1, FORM_LOAD_EXCLUSIVE) ||
           nearest_exclusive_is(function, offset, 1, FORM_STORE_EXCLUSIVE);
}

/* Go keeps its goroutine in x28, and begins a function by loading the stack's limit from it. */
static bool checks_go_stack(struct instruction it)
{
    return (it.bits & ~UINT32_C(31)) == 0xf9400b80;
}

static bool may_fault(struct instruction it)
{
    bool is_access = (it.bits & 0x0a000000) == 0x08000000 && it.form != FORM_LDR_LITERAL;
    return is_access && bit_field(it.bits, 5, 5) != AARCH64_SP && !checks_go_stack(it);
}

static struct window_traits traits(const struct code *function, size_t offset)
{
    struct code code = { function->address + offset, function->bytes + offset,
                         .size = function->size - offset };
    struct instruction it = decode(&code);
    if (code.size < AARCH64_INSTRUCTION_SIZE)
        return (struct window_traits){ 0 };
    return (struct window_traits){
        .size = AARCH64_INSTRUCTION_SIZE,
        .can_move = move(&code, code.address, &(struct moved){ .size = 0 }) &&
                    !is_bound_to_others(function, offset),
        .is_call = is_call(it),
        .ends_path = aarch64_measure(&code).ends_path,
        .is_landing_pad = (it.bits & 0xffffff3f) == 0xd503241f || /* bti */
                          (it.bits & 0xffffffbf) == 0xd503233f,   /* paciasp, pacibsp */
        .may_fault = may_fault(it),
        .checks_go_stack = checks_go_stack(it),
    };
}

static void scan(const struct code *code, uint64_t fixed_end UNUSED, reference_visitor *visit,
                 void *context)
{
    for (size_t at = 0; at < code->size; at += AARCH64_INSTRUCTION_SIZE) {
        struct instruction it = decode_at(code, at);
        if (is_direct_branch(it))
            visit(context, target_of(it), REFERENCE_BRANCH);
    }
}

/* Linux discards the state of SVE and SME. */
static bool fears_syscalls(const struct code *function)
{
    for (size_t at = 0; at + AARCH64_INSTRUCTION_SIZE <= function->size;
         at += AARCH64_INSTRUCTION_SIZE) {
        uint32_t bits = (uint32_t)load_le(function->bytes + at, sizeof bits);
        if ((bits & 0x1e000000) == 0x04000000 || (bits & 0x9e000000) == 0x80000000)
            return true;
    }
    return false;
}

static void find_loads(const struct code *code, uint16_t value, UT_array *loads)
{
    for (size_t at = 0; at + AARCH64_INSTRUCTION_SIZE <= code->size;
         at += AARCH64_INSTRUCTION_SIZE) {
        uint32_t bits = (uint32_t)load_le(code->bytes + at, sizeof bits);
        if ((bits & 0x7fffffe0) == (OPCODE_MOVZ | (uint32_t)value << 5))
            utarray_push_back(loads, (&(struct constant_load){ at, bits & 0x1f }));
    }
}

const struct window_arch aarch64_windows = {
    .reach = 64 << 20,
    .address_bits = 48,
    .jump_size = AARCH64_INSTRUCTION_SIZE,
    .aim = aim,
    .move = move,
    .traits = traits,
    .scan = scan,
    .find_loads = find_loads,
    .pointer_flow = aarch64_pointer_flow,
    .fears_syscalls = fears_syscalls,
};
