/* What an instruction does with the value in a register. Only the commonest uses are known. */
#include "arch/aarch64/aarch64.h"
#include "base/bytes.h"
#include "base/macros.h"

/* Where an encoding names a register, as the field's lowest bit. */
enum field {
    RT = 1 << 0, /* Also Rd. */
    RN = 1 << 5,
    RT2 = 1 << 10,
    RM = 1 << 16,
};

enum {
    DWARF_V0 = 64
};

static const struct {
    uint32_t mask, bits;
    uint32_t reads, vector_reads; /* enum field */
    bool writes_none;
} encodings[] = {
    { 0x7e000000, 0x34000000, RT, 0, true },       /* cbz, cbnz */
    { 0x7e000000, 0x36000000, RT, 0, true },       /* tbz, tbnz */
    { 0xfe000000, 0x54000000, 0, 0, true },        /* b.cond */
    { 0xfc000000, 0x14000000, 0, 0, true },        /* b */
    { 0xfffffc1f, 0xd65f0000, 0, 0, true },        /* ret */
    { 0x3fc00000, 0x39000000, RT | RN, 0, true },  /* str */
    { 0x3fe00c00, 0x38000000, RT | RN, 0, true },  /* stur */
    { 0x3fc00000, 0x3d000000, RN, RT, true },      /* str, of a float */
    { 0x3fe00c00, 0x3c000000, RN, RT, true },      /* stur, of a float */
    { 0x3fc00000, 0x29000000, RT | RT2, 0, true }, /* stp */
    { 0x3b000000, 0x39000000, RN, 0, false },      /* ldr */
    { 0x1f800000, 0x11000000, RN, 0, false },      /* add, sub and cmp, with a constant */
    { 0x1f800000, 0x12000000, RN, 0, false },      /* and, orr and eor, with a constant */
    { 0x1f800000, 0x13000000, RN, 0, false },      /* shifts and extensions */
    { 0x1e000000, 0x0a000000, RN | RM, 0, false }, /* mov, add and so on, of registers */
    { 0xff207c00, 0x1e204000, 0, RN, false },      /* fmov, fabs, fcvt and so on */
    { 0xff200c00, 0x1e200800, 0, RN | RM, false }, /* fadd, fmul and so on */
};

static bool names_register(uint32_t instruction, uint32_t fields, unsigned number)
{
    for (unsigned shift = 0; shift < 32; shift++) {
        if (fields >> shift & 1 && (instruction >> shift & 31) == number)
            return true;
    }
    return false;
}

enum register_use aarch64_register_use(const struct code *code, unsigned dwarf)
{
    if (code->size < AARCH64_INSTRUCTION_SIZE)
        return REGISTER_MAY_BE_LOST;
    uint32_t instruction = (uint32_t)load_le(code->bytes, AARCH64_INSTRUCTION_SIZE);
    unsigned number = dwarf % DWARF_V0;
    uint32_t may_write = RT | RN | RT2 | RM;
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if ((instruction & encodings[i].mask) != encodings[i].bits)
            continue;
        uint32_t reads = dwarf < DWARF_V0 ? encodings[i].reads : encodings[i].vector_reads;
        if (names_register(instruction, reads, number))
            return REGISTER_IS_USED;
        may_write = encodings[i].writes_none ? 0 : RT;
        break;
    }
    return names_register(instruction, may_write, number) ? REGISTER_MAY_BE_LOST : REGISTER_IS_KEPT;
}
