/* The memory that an instruction names as a register plus a constant. */
#include "arch/aarch64/aarch64.h"
#include "arch/arm/flow.h"
#include "base/bytes.h"
#include "base/macros.h"

enum {
    INDEXED_AFTER = 1, /* In the two bits that say when the offset is added. */
    QUAD_SCALE = 4,
};

/* ldr and str, with a scaled offset or a small signed one. */
static void describe_single(uint32_t bits, struct memory_operand *operand)
{
    bool is_vector = bit_field(bits, 26, 1), is_scaled = bit_field(bits, 24, 1);
    unsigned size =
        1U << (is_vector && bit_field(bits, 23, 1) ? QUAD_SCALE : bit_field(bits, 30, 2));
    bool is_load = bit_field(bits, 22, is_vector ? 1 : 2);
    operand->stored = is_load ? 0 : size;
    if (is_scaled)
        operand->offset = (int64_t)bit_field(bits, 10, 12) * size;
    else if (bit_field(bits, 10, 2) != INDEXED_AFTER)
        operand->offset = sign_extend(bit_field(bits, 12, 9), 9);
}

/* ldp and stp. */
static void describe_pair(uint32_t bits, struct memory_operand *operand)
{
    bool is_vector = bit_field(bits, 26, 1), is_load = bit_field(bits, 22, 1);
    unsigned size = 4U << (is_vector ? bit_field(bits, 30, 2) : bit_field(bits, 31, 1));
    operand->stored = is_load ? 0 : 2 * size;
    if (bit_field(bits, 23, 2) != INDEXED_AFTER)
        operand->offset = sign_extend(bit_field(bits, 15, 7), 7) * size;
}

/* add and sub, which take an address. */
static void describe_sum(uint32_t bits, struct memory_operand *operand)
{
    int64_t constant = (int64_t)bit_field(bits, 10, 12) << (12 * bit_field(bits, 22, 1));
    operand->offset = bit_field(bits, 30, 1) ? -constant : constant;
}

static const struct {
    uint32_t mask, bits;
    void (*describe)(uint32_t bits, struct memory_operand *operand);
} encodings[] = {
    { 0x3b000000, 0x39000000, describe_single },
    { 0x3b200000, 0x38000000, describe_single },
    { 0x3a000000, 0x28000000, describe_pair },
    { 0xbf800000, 0x91000000, describe_sum },
};

struct memory_operand aarch64_memory_operand(const struct code *code)
{
    struct memory_operand operand = { .base = NO_DWARF_NUMBER };
    if (code->size < AARCH64_INSTRUCTION_SIZE)
        return operand;
    operand.instruction_size = AARCH64_INSTRUCTION_SIZE;
    uint32_t bits = (uint32_t)load_le(code->bytes, AARCH64_INSTRUCTION_SIZE);
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if ((bits & encodings[i].mask) == encodings[i].bits) {
            operand.base = (int)bit_field(bits, 5, 5);
            encodings[i].describe(bits, &operand);
        }
    }
    return operand;
}
