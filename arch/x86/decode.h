/* Zydis, for the files that need it. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/arch.h"

struct decoded {
    bool is_64_bit;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False unless `code` begins with a whole instruction that every processor reads as Zydis does. */
bool x86_decode(const struct code *code, bool is_64_bit, struct decoded *decoded);

/* Whether a processor newer than Zydis may give the encoding another meaning, of the same size. */
bool x86_may_be_redefined(const ZydisDecodedInstruction *in);
