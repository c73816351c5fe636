/* Moves an instruction to another address, with Zydis to decode it. */
#include "arch/x86/instruction.h"

#include "arch/x86/decode.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    JMP_NEAR = 0xe9,
    JMP_SHORT = 0xeb,
    TWO_BYTE_ESCAPE = 0x0f,
    JCC_NEAR = 0x80,
    CONDITION_BITS = 0x0f,
    DISPLACEMENT_SIZE = 4,
    JMP_NEAR_SIZE = 1 + DISPLACEMENT_SIZE,

    MODRM_MODE = 0xc0,
    MODRM_LONG_DISPLACEMENT = 0x80,
    MODRM_CALL_TO_JMP = 0x30, /* The bits in which their opcode extensions differ. */
};

static bool must_stay(const ZydisDecodedInstruction *in)
{
    switch (in->meta.category) {
    /* The kernel, a hypervisor or an enclave sees it. */
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_SGX:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_VTX:
        return true;
    default:
        break;
    }
    switch (in->mnemonic) {
    /* The signal that these raise carries it. */
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    /* These can set the trap flag, which would then count the jump back as an instruction. */
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return true;
    default:
        return in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
               in->meta.isa_ext == ZYDIS_ISA_EXT_RTM ||
               in->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || x86_may_be_redefined(in);
    }
}

/* A call pushes it, the FPU records it, and a failed division's signal carries it. A detour is only
 * a shortcut, so it is not worth even that difference. */
static bool shows_its_address(const ZydisDecodedInstruction *in)
{
    return in->meta.category == ZYDIS_CATEGORY_CALL ||
           in->meta.category == ZYDIS_CATEGORY_X87_ALU ||
           in->meta.category == ZYDIS_CATEGORY_FCMOV || in->meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
           in->mnemonic == ZYDIS_MNEMONIC_DIV || in->mnemonic == ZYDIS_MNEMONIC_IDIV;
}

struct builder {
    uint8_t *bytes, *size;
    uint64_t address;
    bool is_64_bit;
};

/* Writes the displacement at `offset` that reaches `target` from the end of the code so far. */
static bool aim(const struct builder *builder, size_t offset, uint64_t target)
{
    uint64_t distance = target - (builder->address + *builder->size);
    store_le(builder->bytes + offset, DISPLACEMENT_SIZE, distance);
    return !builder->is_64_bit || sign_extend(distance, 32) == (int64_t)distance;
}

static void add_byte(const struct builder *builder, uint8_t byte)
{
    builder->bytes[(*builder->size)++] = byte;
}

static void add_bytes(const struct builder *builder, const void *bytes, size_t size)
{
    memcpy(builder->bytes + *builder->size, bytes, size);
    *builder->size += (uint8_t)size;
}

static bool add_displacement(const struct builder *builder, uint64_t target)
{
    size_t offset = *builder->size;
    *builder->size += DISPLACEMENT_SIZE;
    return aim(builder, offset, target);
}

/* Its prefixes are mere hints, but for the operand size. loop and jcxz have no long form. */
static bool add_widened_jump(const struct builder *builder, const ZydisDecodedInstruction *in,
                             uint64_t next)
{
    uint8_t family = in->opcode & (uint8_t)~CONDITION_BITS;
    if (in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE)
        return false;
    if (in->mnemonic == ZYDIS_MNEMONIC_JMP) {
        add_byte(builder, JMP_NEAR);
    } else if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
               (family == 0x70 || family == JCC_NEAR)) {
        add_byte(builder, TWO_BYTE_ESCAPE);
        add_byte(builder, JCC_NEAR | (in->opcode & CONDITION_BITS));
    } else {
        return false;
    }
    return add_displacement(builder, next + (uint64_t)in->raw.imm[0].value.s);
}

static bool add_instruction(const struct builder *builder, const ZydisDecodedInstruction *in,
                            const struct code *code)
{
    uint64_t next = code->address + in->length;
    size_t start = *builder->size;
    if (in->raw.imm[0].is_relative)
        return add_widened_jump(builder, in, next);
    add_bytes(builder, code->bytes, in->length);
    if (!(in->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        return true;
    return in->address_width == 64 &&
           aim(builder, start + in->raw.disp.offset, next + (uint64_t)in->raw.disp.value);
}

static bool relocate(const struct code *code, bool is_64_bit, uint64_t address,
                     struct detour_code *detour)
{
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, is_64_bit, &decoded) || must_stay(in) || shows_its_address(in))
        return false;

    *detour = (struct detour_code){ .original_size = in->length };
    struct builder builder = { detour->bytes, &detour->size, address, is_64_bit };
    if (!add_instruction(&builder, in, code))
        return false;
    detour->jump_offset = detour->size;
    add_byte(&builder, JMP_NEAR);
    return add_displacement(&builder, code->address + in->length);
}

bool x86_64_relocate(const struct code *code, uint64_t address, struct detour_code *detour)
{
    return relocate(code, true, address, detour);
}

bool i386_relocate(const struct code *code, uint64_t address, struct detour_code *detour)
{
    return relocate(code, false, address, detour);
}

/* It has no long form, so it branches back to a long jump. loop cannot do that: a thread between
 * the two would have counted already, and could not begin it anew. */
static bool add_jrcxz(const struct builder *builder, const ZydisDecodedInstruction *in,
                      const struct code *code)
{
    add_bytes(builder, (uint8_t[]){ JMP_SHORT, JMP_NEAR_SIZE, JMP_NEAR }, 3);
    if (!add_displacement(builder, code->address + in->length + (uint64_t)in->raw.imm[0].value.s))
        return false;
    add_bytes(builder, code->bytes, in->length - 1U);
    add_byte(builder, (uint8_t)-(JMP_NEAR_SIZE + in->length));
    return true;
}

/* The jump that goes where the call would, once the return address has been pushed. */
static bool add_jump_for_call(const struct builder *builder, const struct decoded *call,
                              const struct code *code)
{
    const ZydisDecodedInstruction *in = &call->in;
    const ZydisDecodedOperand *to = &call->operands[0];
    if (in->raw.imm[0].is_relative) {
        add_byte(builder, JMP_NEAR);
        return add_displacement(builder, code->address + in->length + to->imm.value.u);
    }
    uint8_t *modrm = builder->bytes + *builder->size + in->raw.modrm.offset;
    if (in->address_width != 64 || in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE ||
        (to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->reg.value == ZYDIS_REGISTER_RSP))
        return false;
    if (to->type != ZYDIS_OPERAND_TYPE_MEMORY || to->mem.base != ZYDIS_REGISTER_RSP) {
        bool reaches = add_instruction(builder, in, code);
        *modrm ^= MODRM_CALL_TO_JMP;
        return reaches;
    }
    int64_t offset = to->mem.disp.value + (int64_t)sizeof(uint64_t);
    size_t head_size = in->raw.sib.offset + 1U;
    add_bytes(builder, code->bytes, head_size);
    add_bytes(builder, &offset, DISPLACEMENT_SIZE);
    *modrm = (uint8_t)((*modrm & ~MODRM_MODE) | MODRM_LONG_DISPLACEMENT) ^ MODRM_CALL_TO_JMP;
    /* The push would overwrite a target that lies below the stack pointer. */
    return to->mem.disp.value >= 0 && offset <= INT32_MAX &&
           head_size + DISPLACEMENT_SIZE <= ZYDIS_MAX_INSTRUCTION_LENGTH;
}

/* push 1f(%rip); jmp TARGET; 1: .quad RETURN_ADDRESS */
static bool add_call(const struct builder *builder, const struct decoded *call,
                     const struct code *code, uint8_t *pushed_at)
{
    static const uint8_t push[] = { 0xff, 0x35, 0, 0, 0, 0 };
    uint64_t return_address = code->address + call->in.length;
    add_bytes(builder, push, sizeof push);
    *pushed_at = *builder->size;
    if (!add_jump_for_call(builder, call, code))
        return false;
    builder->bytes[*pushed_at - DISPLACEMENT_SIZE] = *builder->size - *pushed_at;
    add_bytes(builder, &return_address, sizeof return_address);
    return true;
}

bool x86_64_move(const struct code *code, uint64_t address, struct moved *moved)
{
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, true, &decoded) || must_stay(in))
        return false;
    *moved = (struct moved){ .original_size = in->length };
    struct builder builder = { moved->bytes, &moved->size, address, true };
    if (in->meta.category == ZYDIS_CATEGORY_CALL)
        return add_call(&builder, &decoded, code, &moved->pushed_at);
    if (in->mnemonic == ZYDIS_MNEMONIC_JRCXZ || in->mnemonic == ZYDIS_MNEMONIC_JECXZ)
        return add_jrcxz(&builder, in, code);
    return add_instruction(&builder, in, code);
}
