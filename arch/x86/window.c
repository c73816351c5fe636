/* Windows in x86-64 code. */
#include "arch/x86/decode.h"
#include "arch/x86/frames.h"
#include "arch/x86/instruction.h"
#include "base/bytes.h"

enum {
    CALL_NEAR = 0xe8,
    JMP_NEAR = 0xe9,
    JMP_SHORT = 0xeb,
    JMP_SHORT_SIZE = 2,
    LEA = 0x8d,
    MOV_CONSTANT = 0xb8,   /* Plus a register's number, */
    DIRECT_OPERAND = 0xc0, /* as is this byte, which follows the longer form's opcode. */
    MOV_CONSTANT_LONG = 0xc7,
    OPERAND_MAX_SIZE = 6,
    GO_STACK_GUARD_OFFSET = 16,
};

static bool aim(struct jump_bytes *jump, uint64_t target)
{
    uint64_t distance = target - (jump->address + jump->size);
    jump->bytes[0] = jump->size == JMP_SHORT_SIZE ? JMP_SHORT : JMP_NEAR;
    store_le(jump->bytes + 1, jump->size - 1U, distance);
    return sign_extend(distance, 8 * (jump->size - 1U)) == (int64_t)distance;
}

/* A Go function begins by comparing the stack pointer with a field of its goroutine. */
static bool checks_go_stack(const struct decoded *decoded)
{
    const ZydisDecodedOperand *limit = &decoded->operands[1];
    return decoded->in.mnemonic == ZYDIS_MNEMONIC_CMP &&
           decoded->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           limit->type == ZYDIS_OPERAND_TYPE_MEMORY && limit->mem.base == ZYDIS_REGISTER_R14 &&
           limit->mem.disp.value == GO_STACK_GUARD_OFFSET;
}

static bool may_fault(const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->in.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_NOP || checks_go_stack(decoded))
        return false;
    for (size_t i = 0; i < decoded->in.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && operand->mem.base != ZYDIS_REGISTER_RSP &&
            operand->mem.base != ZYDIS_REGISTER_RIP)
            return true;
    }
    return mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV;
}

static struct window_traits traits(const struct code *function, size_t offset)
{
    struct code code = { function->address + offset, function->bytes + offset,
                         .size = function->size - offset };
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(&code, true, &decoded))
        return (struct window_traits){ 0 };
    return (struct window_traits){
        .size = in->length,
        .can_move = x86_64_move(&code, code.address, &(struct moved){ .size = 0 }),
        .is_call = in->meta.category == ZYDIS_CATEGORY_CALL,
        .ends_path = in->mnemonic == ZYDIS_MNEMONIC_JMP || in->mnemonic == ZYDIS_MNEMONIC_RET,
        .is_landing_pad = in->mnemonic == ZYDIS_MNEMONIC_ENDBR64,
        .is_filler = in->mnemonic == ZYDIS_MNEMONIC_INT3 ||
                     (in->mnemonic == ZYDIS_MNEMONIC_NOP && !x86_may_be_redefined(in)),
        .may_fault = may_fault(&decoded),
        .checks_go_stack = checks_go_stack(&decoded),
    };
}

/* Whether four bytes that follow `before`, which has the last byte lowest, may be the constant of a
 * mov, lea, push or sum. */
static bool may_precede_constant(uint64_t before)
{
    uint8_t last = (uint8_t)before;
    if ((last & 0xf8) == 0xb8 || last == 0x68 || (before & 0xffff) == 0x4805)
        return true; /* These have no ModRM byte. */
    for (unsigned size = 1; size <= OPERAND_MAX_SIZE; size++) {
        uint8_t opcode = (uint8_t)(before >> 8 * size);
        size_t whole = x86_operand_size((uint8_t)(before >> 8 * (size - 1)),
                                        (uint8_t)(before << 8 >> 8 * (size - 1)));
        if (((opcode == 0xc7 || opcode == 0x81) && whole == size) ||
            (opcode == LEA && whole == size + sizeof(int32_t)))
            return true;
    }
    return false;
}

/* Any four bytes are taken for an operand if those before them allow it. */
static void scan(const struct code *code, uint64_t fixed_end, reference_visitor *visit,
                 void *context)
{
    uint64_t before = 0;
    for (size_t at = 0; at + sizeof(int32_t) <= code->size; at++) {
        int32_t operand;
        memcpy(&operand, code->bytes + at, sizeof operand);
        bool is_branch = (before & 0xfe) == CALL_NEAR || (before & 0xfff0) == 0x0f80 || /* jcc */
                         (before & 0xffff) == 0xc7f8;                                   /* xbegin */
        bool is_lea = (before & 0xffc7) == (LEA << 8 | 5);
        if (is_branch || is_lea)
            visit(context, code->address + at + sizeof operand + (uint64_t)operand,
                  is_lea ? REFERENCE_RELATIVE : REFERENCE_BRANCH);
        else if ((uint32_t)operand < fixed_end && may_precede_constant(before))
            visit(context, (uint32_t)operand, REFERENCE_CONSTANT);
        before = before << 8 | code->bytes[at];
    }
}

static void find_loads(const struct code *code, uint16_t value, UT_array *loads)
{
    const uint32_t operand = value;
    const uint8_t *end = code->bytes + code->size;
    for (const uint8_t *at = code->bytes + MIN(code->size, 2);
         (at = memmem(at, (size_t)(end - at), &operand, sizeof operand)); at++) {
        unsigned number = at[-1] & 7U, rest = at[-1] - number;
        struct constant_load load = { (size_t)(at - code->bytes),
                                      x86_dwarf_number(ZYDIS_REGISTER_RAX + number, true) };
        if (rest == MOV_CONSTANT || (rest == DIRECT_OPERAND && at[-2] == MOV_CONSTANT_LONG))
            utarray_push_back(loads, &load);
    }
}

const struct window_arch x86_64_windows = {
    .reach = 1 << 30,
    .address_bits = 47,
    .jump_size = JUMP_MAX_SIZE,
    .short_jump_size = JMP_SHORT_SIZE,
    .short_jump_reach = 128,
    .aim = aim,
    .move = x86_64_move,
    .traits = traits,
    .scan = scan,
    .find_loads = find_loads,
    .pointer_flow = x86_64_pointer_flow,
    .jump_origin = x86_64_jump_origin,
};
