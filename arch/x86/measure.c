/* An instruction's size, what may run after it, and what data it finds from the PC. */
#include "arch/x86/decode.h"
#include "arch/x86/instruction.h"
#include "base/bytes.h"

static bool ends_path(const ZydisDecodedInstruction *in)
{
    return in->mnemonic == ZYDIS_MNEMONIC_JMP || in->meta.category == ZYDIS_CATEGORY_RET ||
           in->mnemonic == ZYDIS_MNEMONIC_UD0 || in->mnemonic == ZYDIS_MNEMONIC_UD1 ||
           in->mnemonic == ZYDIS_MNEMONIC_UD2 || in->mnemonic == ZYDIS_MNEMONIC_HLT;
}

static void find_data(const struct decoded *decoded, uint64_t next, struct instruction_shape *shape)
{
    for (size_t i = 0; i < decoded->in.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        if (operand->mem.base == ZYDIS_REGISTER_NONE && operand->mem.index != ZYDIS_REGISTER_NONE)
            shape->data_address = (uint32_t)operand->mem.disp.value; /* A table that cannot move. */
        if (operand->mem.base != ZYDIS_REGISTER_RIP)
            continue;
        bool is_accessed =
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && decoded->in.mnemonic != ZYDIS_MNEMONIC_NOP;
        shape->data_address = next + (uint64_t)operand->mem.disp.value;
        shape->data_size = is_accessed ? operand->size / 8U : 0;
    }
}

static struct instruction_shape measure(const struct code *code, bool is_64_bit)
{
    struct decoded decoded;
    const ZydisDecodedInstruction *in = &decoded.in;
    if (!x86_decode(code, is_64_bit, &decoded))
        return (struct instruction_shape){ 0 };
    uint64_t next = code->address + in->length;
    bool is_call = in->meta.category == ZYDIS_CATEGORY_CALL;
    struct instruction_shape shape = { .size = in->length,
                                       .ends_path = ends_path(in),
                                       .may_not_return =
                                           is_call || in->mnemonic == ZYDIS_MNEMONIC_INT3 };
    if (in->raw.imm[0].is_relative)
        *(is_call ? &shape.call_target : &shape.jump_target) =
            low_bits(next + (uint64_t)in->raw.imm[0].value.s, is_64_bit ? 64 : 32);
    else
        shape.is_computed_jump = in->mnemonic == ZYDIS_MNEMONIC_JMP;
    struct retpoline retpoline = x86_retpoline(code, &decoded);
    shape.thunk_size = retpoline.size;
    shape.is_computed_jump |= retpoline.target != ZYDIS_REGISTER_NONE;
    shape.is_return = in->meta.category == ZYDIS_CATEGORY_RET ||
                      (retpoline.size && retpoline.target == ZYDIS_REGISTER_NONE);
    find_data(&decoded, next, &shape);
    return shape;
}

struct instruction_shape x86_64_measure(const struct code *code)
{
    return measure(code, true);
}

struct instruction_shape i386_measure(const struct code *code)
{
    return measure(code, false);
}

/* syscall, sysenter and int $0x80 */
bool x86_is_syscall(const struct code *code)
{
    uint64_t first = code->size >= 2 ? load_le(code->bytes, 2) : 0;
    return first == 0x050f || first == 0x340f || first == 0x80cd;
}
