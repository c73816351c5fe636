#include "arch/x86/decode.h"

enum {
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    OPCODE_LONG_NOP = 0x1f,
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
