/* Moves an instruction to another address, with Zydis to decode it. */
#include "arch/x86/instruction.h"

#include "arch/x86/decode.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    JMP_NEAR = 0xe9,
    TWO_BYTE_ESCAPE = 0x0f,
    JCC_NEAR = 0x80,
    CONDITION_BITS = 0x0f,
    DISPLACEMENT_SIZE = 4,
};

static bool depends_on_its_address(const ZydisDecodedInstruction *in)
{
    switch (in->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_X87_ALU: /* The FPU records it. */
    case ZYDIS_CATEGORY_FCMOV:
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
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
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
               in->meta.isa_ext == ZYDIS_ISA_EXT_X87 || in->meta.isa_ext == ZYDIS_ISA_EXT_RTM ||
               in->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
    }
}

struct builder {
    struct detour_code *detour;
    uint64_t address;
    bool is_64_bit;
};

/* Writes the displacement at `offset` that reaches `target` from the end of the code so far. */
static bool aim(const struct builder *builder, size_t offset, uint64_t target)
{
    uint64_t distance = target - (builder->address + builder->detour->size);
    store_le(builder->detour->bytes + offset, DISPLACEMENT_SIZE, distance);
    return !builder->is_64_bit || sign_extend(distance, 32) == (int64_t)distance;
}

static void add_byte(const struct builder *builder, uint8_t byte)
{
    builder->detour->bytes[builder->detour->size++] = byte;
}

static bool add_displacement(const struct builder *builder, uint64_t target)
{
    size_t offset = builder->detour->size;
    builder->detour->size += DISPLACEMENT_SIZE;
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
    if (in->raw.imm[0].is_relative)
        return add_widened_jump(builder, in, next);
    memcpy(builder->detour->bytes, code->bytes, in->length);
    builder->detour->size = in->length;
    if (!(in->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        return true;
    return in->address_width == 64 &&
           aim(builder, in->raw.disp.offset, next + (uint64_t)in->raw.disp.value);
}

static bool relocate(const struct code *code, bool is_64_bit, uint64_t address,
                     struct detour_code *detour)
{
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, is_64_bit, &decoded) || depends_on_its_address(in) ||
        x86_may_be_redefined(in))
        return false;

    *detour = (struct detour_code){ .original_size = in->length };
    struct builder builder = { detour, address, is_64_bit };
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
