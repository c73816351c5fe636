#include "arch/x86/decode.h"

#include <string.h>

enum {
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    OPCODE_LONG_NOP = 0x1f,
    OPCODE_CALL = 0xe8,
    OPCODE_RET = 0xc3,
    RETPOLINE_LOOP_MAX_SIZE = 32, /* With the padding after it. */
};

/* Only the first Xeon Phi had these. APX and AVX10 use their encodings for other instructions. */
static bool is_of_xeon_phi(const ZydisDecodedInstruction *in)
{
    return in->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
           in->meta.isa_ext == ZYDIS_ISA_EXT_KNC || in->meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
           in->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

/* AMD's processors shorten a branch's displacement for an operand-size prefix; Intel's do not. */
static bool size_depends_on_vendor(const ZydisDecodedInstruction *in)
{
    return in->raw.imm[0].is_relative && in->raw.imm[0].size == 32 &&
           in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !in->raw.rex.W;
}

bool x86_decode(const struct code *code, bool is_64_bit, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    decoded->is_64_bit = is_64_bit;
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes, code->size, &decoded->in,
                                               decoded->operands)) &&
           !is_of_xeon_phi(&decoded->in) && !size_depends_on_vendor(&decoded->in);
}

/* New instructions are made of the no-ops that are reserved for that, and of old instructions with
 * a repeat prefix that meant nothing. */
bool x86_may_be_redefined(const ZydisDecodedInstruction *in)
{
    if (in->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
        return false;
    for (size_t i = 0; i < in->raw.prefix_count; i++) {
        uint8_t prefix = in->raw.prefixes[i].value;
        if (in->raw.prefixes[i].type == ZYDIS_PREFIX_TYPE_IGNORED &&
            (prefix == PREFIX_REP || prefix == PREFIX_REPNE))
            return true;
    }
    return in->mnemonic == ZYDIS_MNEMONIC_NOP &&
           (in->opcode != OPCODE_LONG_NOP || in->raw.modrm.reg != 0);
}

int x86_dwarf_number(ZydisRegister reg, bool is_64_bit)
{
    static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return NO_DWARF_NUMBER;
    int number = (int)whole - ZYDIS_REGISTER_RAX;
    return is_64_bit && number < 8 ? first_eight[number] : number;
}

static bool is_stack_pointer(ZydisRegister reg)
{
    return reg == ZYDIS_REGISTER_RSP || reg == ZYDIS_REGISTER_ESP;
}

static bool is_on_stack(const ZydisDecodedOperand *operand, int64_t offset)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_stack_pointer(operand->mem.base) &&
           operand->mem.index == ZYDIS_REGISTER_NONE && operand->mem.disp.value == offset;
}

struct retpoline x86_retpoline(const struct code *code, const struct decoded *first)
{
    static const uint8_t pause[] = { PREFIX_REP, 0x90 };
    uint64_t loop_size = first->in.raw.imm[0].value.u;
    size_t offset = first->in.length + (size_t)loop_size;
    if (code->bytes[0] != OPCODE_CALL || loop_size < sizeof pause ||
        loop_size > RETPOLINE_LOOP_MAX_SIZE || offset >= code->size ||
        memcmp(code->bytes + first->in.length, pause, sizeof pause) != 0)
        return (struct retpoline){ 0 };

    struct decoded edit;
    struct code rest = { .bytes = code->bytes + offset, .size = code->size - offset - 1 };
    if (!x86_decode(&rest, first->is_64_bit, &edit) || rest.bytes[edit.in.length] != OPCODE_RET)
        return (struct retpoline){ 0 };
    const ZydisDecodedOperand *to = &edit.operands[0], *from = &edit.operands[1];
    unsigned size = (unsigned)offset + edit.in.length + 1;
    if (edit.in.mnemonic == ZYDIS_MNEMONIC_MOV && is_on_stack(to, 0) &&
        from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct retpoline){ size, from->reg.value };
    if (edit.in.mnemonic == ZYDIS_MNEMONIC_LEA && is_stack_pointer(to->reg.value) &&
        is_on_stack(from, first->is_64_bit ? 8 : 4))
        return (struct retpoline){ size, ZYDIS_REGISTER_NONE };
    return (struct retpoline){ 0 };
}

int x86_whole_register(const struct decoded *decoded, size_t index)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    bool is_whole = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                    operand->size == (decoded->is_64_bit ? 64 : 32);
    return is_whole ? x86_dwarf_number(operand->reg.value, decoded->is_64_bit) : NO_DWARF_NUMBER;
}

uint64_t x86_written_registers(const struct decoded *decoded)
{
    uint64_t written = 0;
    for (size_t i = 0; i < decoded->in.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        int dwarf = x86_dwarf_number(operand->reg.value, decoded->is_64_bit);
        written |= dwarf == NO_DWARF_NUMBER ? 0 : UINT64_C(1) << dwarf;
    }
    return written;
}
