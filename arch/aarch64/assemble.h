/* The few forms of AArch64 instructions that generated code needs. For generate.c alone. */
#pragma once

#include "arch/aarch64/aarch64.h"
#include "arch/generator.h"
#include "base/bytes.h"

enum {
    WORD_SIZE = 4
};

/* Instructions, without their operands. */
#define ADD_NUMBER 0x91000000U
#define SUBTRACT_NUMBER 0xd1000000U
#define ADD 0x8b000000U
#define MSUB 0x9b008000U
#define SDIV 0x9ac00c00U
#define UDIV 0x9ac00800U
#define CMP 0xeb00001fU
#define CMP_32 0x6b00001fU
#define CSINC 0x9a9f07e0U
#define MOVN 0x92800000U
#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U
#define ADR 0x10000000U
#define LOAD 0x39400000U /* With the size's logarithm on top. */
#define STORE 0x39000000U
#define LDP 0xa9400000U
#define STP 0xa9000000U
#define STP_VECTORS 0xad000000U
#define LDXR_32 0x885f7c00U
#define STXR_32 0x88007c00U
#define B 0x14000000U
#define BL 0x94000000U
#define B_NE 0x54000001U
#define CBZ 0xb4000000U
#define CBNZ 0xb5000000U
#define RET 0xd65f03c0U
#define SVC 0xd4000001U
#define XPACLRI 0xd50320ffU
#define YIELD 0xd503203fU
#define DMB_ISH 0xd5033bbfU
#define DMB_ISHLD 0xd50339bfU
#define MRS_NZCV 0xd53b4200U
#define MSR_NZCV 0xd51b4200U
#define MRS_FPCR 0xd53b4400U
#define MRS_FPSR 0xd53b4420U
#define MRS_TPIDR 0xd53bd040U

static inline void emit(struct emitter *out, uint32_t instruction)
{
    emit_number(out, instruction, WORD_SIZE);
}

static inline void emit_registers(struct emitter *out, uint32_t base, unsigned d, unsigned n,
                                  unsigned m)
{
    emit(out, base | m << 16 | n << 5 | d);
}

/* The field of a conditional branch that leads so many instructions on. */
static inline uint32_t skipping(int count)
{
    return (uint32_t)low_bits((uint64_t)count, 19) << 5;
}

static inline void add_number(struct emitter *out, unsigned to, unsigned from, int number)
{
    emit(out, (number < 0 ? SUBTRACT_NUMBER : ADD_NUMBER) | (unsigned)abs(number) << 10 |
                  from << 5 | to);
}

static inline void set(struct emitter *out, unsigned reg, uint64_t number)
{
    bool inverts = __builtin_popcountll(number) > 32;
    emit(out,
         (inverts ? MOVN : MOVZ) | (uint32_t)(uint16_t)(inverts ? ~number : number) << 5 | reg);
    for (unsigned part = 1; part < 4; part++) {
        uint32_t bits = (uint16_t)(number >> 16 * part);
        if (bits != (inverts ? UINT16_MAX : 0))
            emit(out, MOVK | part << 21 | bits << 5 | reg);
    }
}

static inline void access_at(struct emitter *out, uint32_t kind, unsigned size, unsigned reg,
                             unsigned base, size_t offset)
{
    emit(out, kind | (uint32_t)__builtin_ctz(size) << 30 | (uint32_t)offset / size << 10 |
                  base << 5 | reg);
}

/* Of `first` and the next register. */
static inline void access_pair(struct emitter *out, uint32_t kind, unsigned first, unsigned base,
                               size_t offset)
{
    unsigned size = kind == STP_VECTORS ? AARCH64_VECTOR_SIZE : SLOT_SIZE;
    emit(out, kind | (uint32_t)offset / size << 15 | (first + 1) << 10 | base << 5 | first);
}

static inline void branch_to(struct emitter *out, uint32_t kind, uint64_t target)
{
    uint64_t distance = target - emitter_here(out);
    out->failed |= (int64_t)distance != sign_extend(distance, 28) || distance % WORD_SIZE;
    emit(out, kind | (uint32_t)low_bits(distance / WORD_SIZE, 26));
}

static inline void take_address(struct emitter *out, unsigned reg, uint64_t target)
{
    emit(out, ADR | skipping((int)(target - emitter_here(out)) / WORD_SIZE) | reg);
}
