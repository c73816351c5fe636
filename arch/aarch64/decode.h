/* An A64 instruction, for the files that take them apart. */
#pragma once

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/forms.h"
#include "arch/arm/flow.h"
#include "base/macros.h"

static const uint32_t LINK_BIT = 0x80000000;

enum {
    ZERO_REGISTER = 31,
    PAGE_BITS = 12,
};

struct instruction {
    enum form form;
    uint32_t bits;
    uint64_t address;
};

static inline struct instruction decode(const struct code *code)
{
    if (code->size < AARCH64_INSTRUCTION_SIZE)
        return (struct instruction){ .form = FORM_IN_PLACE };
    uint32_t bits = (uint32_t)load_le(code->bytes, AARCH64_INSTRUCTION_SIZE);
    return (struct instruction){ aarch64_form_of(bits), bits, code->address };
}

static inline struct instruction decode_at(const struct code *code, size_t offset)
{
    return decode(&(struct code){ .address = code->address + offset,
                                  .bytes = code->bytes + offset,
                                  .size = code->size - MIN(offset, code->size) });
}

static inline unsigned distance_width(enum form form)
{
    static const uint8_t unusual[FORM_COUNT] = { [FORM_B] = 26, [FORM_TBZ] = 14, [FORM_CB] = 9 };
    return unusual[form] ?: 19;
}

/* The address that a direct branch, an adr or a literal load names. */
static inline uint64_t target_of(struct instruction it)
{
    if (it.form == FORM_ADR) {
        uint64_t distance = bit_field(it.bits, 5, 19) << 2 | bit_field(it.bits, 29, 2);
        if (!(it.bits >> 31))
            return add_signed(it.address, distance, 21);
        return add_signed(it.address >> PAGE_BITS, distance, 21) << PAGE_BITS;
    }
    unsigned width = distance_width(it.form);
    uint64_t words = bit_field(it.bits, it.form == FORM_B ? 0 : 5, width);
    return add_signed(it.address, words << 2, width + 2);
}

static inline bool is_call(struct instruction it)
{
    return it.form == FORM_BLR || it.form == FORM_SIGNED_CALL ||
           (it.form == FORM_B && it.bits & LINK_BIT);
}

static inline bool is_direct_branch(struct instruction it)
{
    return it.form >= FORM_B && it.form <= FORM_CB;
}

static inline bool is_return(struct instruction it)
{
    return it.form == FORM_RETURN || it.form == FORM_RETURN_IN_PLACE;
}

/* The b at `address` that leads to `target`; 0 if none reaches. */
static inline uint32_t branch_to(uint64_t address, uint64_t target)
{
    uint64_t distance = target - address;
    if (distance % AARCH64_INSTRUCTION_SIZE != 0 || add_signed(0, distance, 28) != distance)
        return 0;
    return 0x14000000 | (uint32_t)low_bits(distance, 28) >> 2;
}

static inline bool runs_anywhere(struct instruction it)
{
    return it.form == FORM_ANYWHERE || it.form == FORM_INDIRECT_JUMP || it.form == FORM_RETURN;
}
