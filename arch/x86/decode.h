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

/* The DWARF number of the general register that `reg` is, or is a part of. */
int x86_dwarf_number(ZydisRegister reg, bool is_64_bit);

/* The same for an operand that is a whole general register. */
int x86_whole_register(const struct decoded *decoded, size_t index);

/* A bit for the DWARF number of each general register that the instruction may change. */
uint64_t x86_written_registers(const struct decoded *decoded);

/* A retpoline is a call over an endless loop, to code that replaces the address which the call
 * pushed, or drops it, and returns. So it acts as a jump through a register, or as a return. */
struct retpoline {
    unsigned size;        /* 0 if `first` begins none. */
    ZydisRegister target; /* ZYDIS_REGISTER_NONE for a return. */
};

struct retpoline x86_retpoline(const struct code *code, const struct decoded *first);
