/* What an instruction does with the value in a register, and which memory it names, with Zydis to
 * decode it. */
#include "arch/x86/decode.h"
#include "arch/x86/frames.h"

/* The widest register with that DWARF number, among those that hold results. */
static ZydisRegister result_register(unsigned dwarf, bool is_64_bit)
{
    if (dwarf == 0)
        return ZYDIS_REGISTER_RAX;
    if (dwarf == (is_64_bit ? 1 : 2))
        return ZYDIS_REGISTER_RDX;
    if (is_64_bit && dwarf == 2) /* Under ms_abi it brings the address for one. */
        return ZYDIS_REGISTER_RCX;
    if (is_64_bit && (dwarf == 17 || dwarf == 18))
        return dwarf == 17 ? ZYDIS_REGISTER_ZMM0 : ZYDIS_REGISTER_ZMM1;
    return ZYDIS_REGISTER_NONE;
}

static bool is_part_of(ZydisRegister part, ZydisRegister whole)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) == whole;
}

/* Compilers name a register that holds nothing of use to clear or fill it, as in xor %eax,%eax, to
 * pad code or the stack, and for the upper part of a conversion's result. */
static bool may_read_garbage(const struct decoded *decoded, size_t index)
{
    const ZydisDecodedInstruction *in = &decoded->in;
    size_t last = in->operand_count_visible ? in->operand_count_visible - 1U : 0;
    const ZydisDecodedOperand *source = &decoded->operands[last];
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_PUSH:
        return true;
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_IMUL:
        return false;
    case ZYDIS_MNEMONIC_ADDSS:
    case ZYDIS_MNEMONIC_ADDSD:
    case ZYDIS_MNEMONIC_MULSS:
    case ZYDIS_MNEMONIC_MULSD:
    case ZYDIS_MNEMONIC_SUBSS:
    case ZYDIS_MNEMONIC_SUBSD:
    case ZYDIS_MNEMONIC_DIVSS:
    case ZYDIS_MNEMONIC_DIVSD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
        return false;
    default:
        break;
    }
    if (decoded->operands[index].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return false;
    if (index != last &&
        ZydisRegisterGetClass(decoded->operands[index].reg.value) >= ZYDIS_REGCLASS_XMM)
        return true;
    return last > 0 && source->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           source[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           source->reg.value == source[-1].reg.value && in->mnemonic != ZYDIS_MNEMONIC_MOV;
}

static enum register_use use_of(const struct code *code, unsigned dwarf, bool is_64_bit)
{
    struct decoded decoded;
    ZydisRegister whole = result_register(dwarf, is_64_bit);
    if (whole == ZYDIS_REGISTER_NONE || !x86_decode(code, is_64_bit, &decoded))
        return REGISTER_MAY_BE_LOST;

    enum register_use use = REGISTER_IS_KEPT;
    for (size_t i = 0; i < decoded.in.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        bool is_named =
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_part_of(operand->reg.value, whole);
        bool is_address =
            operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (is_part_of(operand->mem.base, whole) || is_part_of(operand->mem.index, whole));
        if ((is_address || (is_named && operand->actions & ZYDIS_OPERAND_ACTION_READ)) &&
            !may_read_garbage(&decoded, i))
            return REGISTER_IS_USED;
        if (is_named && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            use = REGISTER_MAY_BE_LOST;
    }
    return use;
}

enum register_use x86_64_register_use(const struct code *code, unsigned dwarf)
{
    return use_of(code, dwarf, true);
}

enum register_use i386_register_use(const struct code *code, unsigned dwarf)
{
    return use_of(code, dwarf, false);
}

static struct memory_operand memory_operand_of(const struct code *code, bool is_64_bit)
{
    struct decoded decoded;
    if (!x86_decode(code, is_64_bit, &decoded))
        return (struct memory_operand){ .base = NO_DWARF_NUMBER };
    for (size_t i = 0; i < decoded.in.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            return (struct memory_operand){
                decoded.in.length, x86_dwarf_number(operand->mem.base, is_64_bit),
                operand->mem.disp.value,
                operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? operand->size / 8U : 0
            };
    }
    return (struct memory_operand){ decoded.in.length, .base = NO_DWARF_NUMBER };
}

struct memory_operand x86_64_memory_operand(const struct code *code)
{
    return memory_operand_of(code, true);
}

struct memory_operand i386_memory_operand(const struct code *code)
{
    return memory_operand_of(code, false);
}
