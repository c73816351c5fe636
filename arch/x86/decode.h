/* Zydis, for the files that need it. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/arch.h"

struct decoded {
    bool is_64_bit;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False unless `code` begins with a whole, valid instruction. */
static inline bool x86_decode(const struct code *code, bool is_64_bit, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    decoded->is_64_bit = is_64_bit;
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code->bytes, code->size, &decoded->in, decoded->operands));
}
