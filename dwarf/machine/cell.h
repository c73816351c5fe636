/* The numbers on the DWARF expression machine's stack, and their arithmetic. */
#pragma once

#include "base/floats.h"

enum cell_kind {
    CELL_GENERIC, /* An integer of the address size, signed or not as each operation has it. */
    CELL_SIGNED,
    CELL_UNSIGNED,
    CELL_FLOAT,
};

struct cell_type {
    enum cell_kind kind;
    unsigned width; /* In bits, from 1 to 128. */
    enum float_format format;
};

struct cell {
    uint128_t bits; /* Zero above the width. */
    struct cell_type type;
};

static inline struct cell_type cell_generic_type(unsigned address_size)
{
    return (struct cell_type){ .kind = CELL_GENERIC, .width = 8 * address_size };
}

static inline size_t cell_size(struct cell_type type)
{
    return (type.width + 7) / 8;
}

/* Keeps the bits that fit. */
static inline struct cell cell_make(struct cell_type type, uint128_t bits)
{
    return (struct cell){ bits & ~(uint128_t)0 >> (128 - type.width), type };
}

/* From `size` bytes, extended with zeros. */
struct cell cell_load(struct cell_type type, const void *bytes, size_t size);

/* An integer's value, extended with its sign unless it is CELL_UNSIGNED. */
int128_t cell_integer(struct cell cell);

/* The same number in another type. */
struct cell cell_convert(struct cell cell, struct cell_type type);

/* Each applies an operation, such as DW_OP_neg or DW_OP_plus, and returns NULL or what is wrong.
 * A comparison gives a number of the type `generic`. */
const char *cell_unary(uint8_t code, struct cell operand, struct cell *result);
const char *cell_binary(uint8_t code, struct cell left, struct cell right, struct cell_type generic,
                        struct cell *result);
