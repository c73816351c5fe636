#include "arch/abi.h"

#include <elf.h>

/* DWARF register numbers. */
enum {
    X86_64_RAX = 0,
    X86_64_XMM0 = 17,
    X86_64_ST0 = 33,
    I386_EAX = 0,
    I386_EDX = 2,
    I386_ST0 = 11,
    I386_XMM0 = 21,
    AARCH64_X0 = 0,
    AARCH64_V0 = 64,
    ARM_R0 = 0,
    ARM_S0 = 64,
    ARM_D0 = 256,
};

static const struct return_place lost = { .kind = RETURN_LOST };

static void add_part(struct return_place *place, unsigned dwarf, uint64_t size)
{
    place->kind = RETURN_IN_REGISTERS;
    place->parts[place->part_count++] = (struct return_part){ .dwarf = dwarf, .size = size };
}

/* `count` parts of `size` bytes, in consecutive registers. */
static struct return_place in_series(unsigned first, uint64_t count, uint64_t size)
{
    struct return_place place = lost;
    for (unsigned i = 0; i < count; i++)
        add_part(&place, first + i, size);
    return place;
}

static struct return_place at_address_in(unsigned dwarf)
{
    return (struct return_place){ RETURN_AT_ADDRESS, 1, { { .dwarf = dwarf } } };
}

/* Whether a field of this class overlaps the bytes from `start` to `end`. */
static bool has_class(const struct return_shape *shape, enum abi_class class, uint64_t start,
                      uint64_t end)
{
    for (size_t i = 0; i < shape->field_count; i++) {
        const struct abi_field *field = &shape->fields[i];
        if (field->class == class && field->offset < end && field->offset + field->size > start)
            return true;
    }
    return false;
}

/* How many floats or vectors of one size the value consists of; 0 if it holds anything else. */
static uint64_t homogeneous_count(const struct return_shape *shape)
{
    const struct abi_field *first = &shape->fields[0];
    if (shape->in_memory || shape->field_count == 0 || first->class == ABI_INTEGER)
        return 0;
    uint64_t count = shape->size / first->size;
    for (size_t i = 0; i < shape->field_count; i++) {
        if (shape->fields[i].class != first->class || shape->fields[i].size != first->size)
            return 0;
    }
    return count <= RETURN_MAX_PARTS && count <= shape->field_count ? count : 0;
}

static struct return_place x86_64_eightbytes(const struct return_shape *shape)
{
    struct return_place place = lost;
    unsigned next_integer = X86_64_RAX;
    unsigned next_vector = X86_64_XMM0;
    for (uint64_t at = 0; at < shape->size; at += 8) {
        if (has_class(shape, ABI_INTEGER, at, at + 8))
            add_part(&place, next_integer++, 8);
        else if (has_class(shape, ABI_FLOAT, at, at + 8) ||
                 has_class(shape, ABI_VECTOR, at, at + 8))
            add_part(&place, next_vector++, 8);
        else if (at == 0)
            return lost;
    }
    return place;
}

static struct return_place x86_64_return(const struct return_shape *shape)
{
    uint64_t count = homogeneous_count(shape);
    if (has_class(shape, ABI_X87, 0, shape->size)) {
        bool on_stack = count == 1 || shape->is_complex;
        return on_stack ? in_series(X86_64_ST0, count, 16) : at_address_in(X86_64_RAX);
    }
    if (count == 1 && shape->size > 16) /* In ymm0 or in memory, by the compiler's options. */
        return lost;
    if (shape->in_memory || shape->size > 16)
        return at_address_in(X86_64_RAX);
    if (count == 1)
        return in_series(X86_64_XMM0, 1, shape->size);
    for (size_t i = 0; i < shape->field_count; i++) {
        if (shape->fields[i].class != ABI_INTEGER && shape->fields[i].size > 8)
            return lost; /* A union of a whole vector register with something else. */
    }
    return x86_64_eightbytes(shape);
}

static struct return_place i386_return(const struct return_shape *shape)
{
    struct return_place place = lost;
    enum abi_class class = shape->fields[0].class;
    if (class == ABI_VECTOR && !shape->is_aggregate) /* It depends on the compiler's options. */
        return lost;
    if (!shape->is_aggregate && !shape->is_complex && class != ABI_INTEGER && shape->size <= 12) {
        if (shape->size == 2)
            return in_series(I386_XMM0, 1, shape->size);
        add_part(&place, I386_ST0, shape->size);
        return place;
    }
    if (shape->is_aggregate || shape->size > 8)
        return at_address_in(I386_EAX);
    add_part(&place, I386_EAX, 4);
    add_part(&place, I386_EDX, 4);
    return place;
}

static struct return_place aarch64_return(const struct return_shape *shape)
{
    uint64_t count = homogeneous_count(shape);
    uint64_t size = shape->fields[0].size;
    if (count > 0 && (shape->fields[0].class == ABI_FLOAT || size == 8 || size == 16))
        return in_series(AARCH64_V0, count, size);
    return shape->in_memory || shape->size > 16 ? lost : in_series(AARCH64_X0, 2, 8);
}

/* The hard-float variant, which variadic functions do not follow. */
static struct return_place arm_return(const struct return_shape *shape)
{
    uint64_t count = shape->is_variadic ? 0 : homogeneous_count(shape);
    uint64_t size = shape->fields[0].size;
    if (count > 0 && shape->fields[0].class == ABI_FLOAT)
        return in_series(size == 8 ? ARM_D0 : ARM_S0, count, size);
    if (count > 0 && size >= 8)
        return shape->size <= 32 ? in_series(ARM_D0, shape->size / 8, 8) : lost;
    bool is_composite = shape->is_aggregate || shape->is_complex;
    if (shape->in_memory || shape->size > (is_composite ? 4 : 16))
        return lost;
    return in_series(ARM_R0, 4, 4);
}

const struct abi abi_x86_64 = {
    .arguments = { { 5, 4, 1, 2, 8, 9 }, 6, 17, 8, .float_count_name = "rax" },
    .char_is_signed = true,
    .long_double_format = FLOAT_X87,
    .long_double_size = 16,
    .first_x87_register = X86_64_ST0,
    .x87_register_count = 8,
    .code_address_mask = UINT64_MAX,
    .unrecorded_integers = { 2, 1, 8, 9 },
    .unrecorded_count = 4,
    .tls = { R_X86_64_DTPMOD64, R_X86_64_TPOFF64, R_X86_64_TLSDESC, 1 },
    .place_return = x86_64_return,
};

const struct abi abi_i386 = {
    .aligns_to_words = true,
    .char_is_signed = true,
    .long_double_format = FLOAT_X87,
    .long_double_size = 12,
    .first_x87_register = I386_ST0,
    .x87_register_count = 8,
    .code_address_mask = UINT32_MAX,
    .tls = { R_386_TLS_DTPMOD32, R_386_TLS_TPOFF, R_386_TLS_DESC, 1 },
    .place_return = i386_return,
};

const struct abi abi_aarch64 = {
    .arguments = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 64, 8, .result_address = 8 },
    .marks_virtual_in_adjustment = true,
    .long_double_format = FLOAT_QUAD,
    .long_double_size = 16,
    .code_address_mask = UINT64_MAX,
    .tls = { R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC, 1 },
    .place_return = aarch64_return,
};

const struct abi abi_arm = {
    .arguments = { { 0, 1, 2, 3 }, .integer_count = 4 },
    .marks_virtual_in_adjustment = true,
    .long_double_format = FLOAT_DOUBLE,
    .long_double_size = 8,
    .code_address_mask = UINT32_MAX - 1, /* Bit 0 selects Thumb. */
    .tls = { R_ARM_TLS_DTPMOD32, R_ARM_TLS_TPOFF32, R_ARM_TLS_DESC, 0 },
    .place_return = arm_return,
};
