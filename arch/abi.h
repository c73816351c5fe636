/* What each architecture's Linux ABI says about C's types, returning them, and thread-locals. */
#pragma once

#include "base/floats.h"

enum {
    RETURN_MAX_FIELDS = 16,
    RETURN_MAX_PARTS = 4,
};

enum abi_class {
    ABI_INTEGER, /* Pointers too. */
    ABI_FLOAT,
    ABI_X87,
    ABI_VECTOR,
};

/* A scalar within a returned value. A complex number is two of them. */
struct abi_field {
    enum abi_class class;
    uint64_t offset, size;
};

/* A function's return type, flattened. */
struct return_shape {
    uint64_t size;
    bool is_aggregate; /* A struct or union. */
    bool is_complex;
    bool is_variadic; /* The function is. */
    bool in_memory;   /* It has too many fields or a misaligned one, or C++ may not copy it. */
    size_t field_count;
    struct abi_field fields[RETURN_MAX_FIELDS];
};

/* `size` bytes of the value, from the low end of a DWARF register. */
struct return_part {
    unsigned dwarf;
    uint64_t size;
};

/* Where a value is just after its function has returned. */
struct return_place {
    enum {
        RETURN_LOST, /* In memory whose address the callee need not keep. */
        RETURN_IN_REGISTERS,
        RETURN_AT_ADDRESS, /* In memory, to which the first part points. */
    } kind;
    size_t part_count;
    struct return_part parts[RETURN_MAX_PARTS];
};

/* The types of the dynamic relocations through which code finds a thread-local variable. */
struct tls_relocations {
    uint32_t module_id;      /* The next word is the offset in that module's block. */
    uint32_t pointer_offset; /* From the thread pointer. */
    uint32_t descriptor;     /* Two words: a function, and its argument. */
    uint8_t argument_word;   /* Which of the two that is. */
};

/* Where the first arguments of a call are, by DWARF number. The rest take a word each on the stack.
 */
struct argument_registers {
    uint8_t integers[8], integer_count;
    uint8_t first_float, float_count; /* No floats: dwstub does not know how to make a call. */
    uint8_t result_address;       /* Of the memory for a result; 0 if that is the first argument. */
    const char *float_count_name; /* The register that tells a variadic function; may be NULL. */
};

struct abi {
    struct argument_registers arguments;
    bool char_is_signed;
    enum float_format long_double_format;
    uint8_t long_double_size;
    bool aligns_to_words; /* In a struct, a number of eight bytes needs only four. */
    /* A float in one of these DWARF registers is held in x87's format, whatever its type. */
    unsigned first_x87_register, x87_register_count;
    uint64_t code_address_mask; /* Clears what a function pointer holds beside the address. */
    /* A pointer to a virtual member function has its mark in the second word, not the first. */
    bool marks_virtual_in_adjustment;
    /* Of a second convention that gcc gives a function without recording it, as ms_abi. */
    uint8_t unrecorded_integers[4], unrecorded_count;
    struct tls_relocations tls;
    struct return_place (*place_return)(const struct return_shape *shape);
};

static inline bool abi_is_x87_register(const struct abi *abi, unsigned dwarf)
{
    return dwarf - abi->first_x87_register < abi->x87_register_count;
}

extern const struct abi abi_x86_64, abi_i386, abi_aarch64, abi_arm;
