#include "arch/x86/assemble.h"

unsigned x86_slot_of(enum x86_register reg)
{
    static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
    return reg < R8 ? first_eight[reg] : reg;
}

static void add_rex(struct emitter *out, bool is_wide, unsigned reg, unsigned base)
{
    unsigned bits = (unsigned)is_wide << 3 | reg >> 3 << 2 | base >> 3;
    if (bits)
        emit_number(out, 0x40 | bits, 1);
}

void x86_access(struct emitter *out, enum x86_opcode opcode, unsigned reg, enum x86_register base,
                int64_t offset)
{
    bool is_near = offset == (int8_t)offset;
    add_rex(out, opcode & X86_WIDE, reg, base);
    if (opcode & 0xff00)
        emit_number(out, 0x0f, 1);
    emit_number(out, opcode & 0xff, 1);
    emit_number(out, (is_near ? 0x40 : 0x80) | (reg & 7) << 3 | (base & 7), 1);
    if ((base & 7) == RSP)
        emit_number(out, 0x24, 1); /* No index. */
    emit_number(out, (uint64_t)offset, is_near ? 1 : 4);
}

void x86_set(struct emitter *out, enum x86_register reg, uint64_t number)
{
    bool is_wide = number > UINT32_MAX;
    add_rex(out, is_wide, 0, reg);
    if (is_wide && x86_fits_32(number)) {
        emit_number(out, 0xc0c7 | (reg & 7) << 8, 2);
        emit_number(out, number, 4);
    } else {
        emit_number(out, 0xb8 | (reg & 7), 1);
        emit_number(out, number, is_wide ? 8 : 4);
    }
}

void x86_relative(struct emitter *out, uint64_t target)
{
    uint64_t distance = target - (emitter_here(out) + 4);
    out->failed |= !x86_fits_32(distance);
    emit_number(out, distance, 4);
}
