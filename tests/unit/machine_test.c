#include <dwarf.h>

#include "base/bytes.h"
#include "dwarf/machine/machine.h"
#include "tests/unit/unit.h"

/* The program that the expressions run in. */
enum {
    BIAS = 0x1000,
    MEMORY = 0x40, /* The address of 16 bytes that count up from 0xf0. */
    CFA = 0x500,
    FRAME_BASE = 0x600,
    OBJECT = 0x700,
    TLS_BLOCK = 0x800,
    NOT_SAVED = 2, /* Registers. Any other holds 0x100 times its number. */
    UNREADABLE = 4,
    MISSING = 9,
    XMM0 = 17, /* The double 1.5. */
    ST0 = 33,  /* The long double 1.5. */
};

/* The offsets of its base types and procedures. */
enum {
    I8 = 1,
    U8,
    I32,
    U32,
    I64,
    U64,
    I128,
    U128,
    F32,
    F64,
    F80,
    I1,
    NO_DIE = 99
};
enum {
    ADD_ONE = 1,
    RECURSE,
    EMPTY
};

#define F32_BYTES(high, next) 4, 0, 0, next, high
#define F64_ONE_AND_A_HALF DW_OP_regval_type, XMM0, F64
#define F64_OF(small) DW_OP_const1s, small, DW_OP_convert, F64
#define TYPED(small, type) DW_OP_const1s, small, DW_OP_convert, type
#define MINUS_20_IN_32_BITS DW_OP_const4u, 0xec, 0xff, 0xff, 0xff
#define WIDE(high, low) ((uint128_t)(high) << 64 | (low))

static size_t read_memory(struct view *view UNUSED, uint64_t address, void *bytes, size_t size)
{
    size_t count = 0;
    for (; count < size && address + count - MEMORY < 16; count++)
        ((uint8_t *)bytes)[count] = (uint8_t)(0xf0 + address + count - MEMORY);
    return count;
}

static void read_register(struct machine_host *host UNUSED, unsigned dwarf,
                          struct frame_register *result)
{
    *result = (struct frame_register){ .home = HOME_REGISTER, .number = dwarf, .size = 8 };
    store_le(result->bytes, 8, dwarf * 0x100ULL);
    if (dwarf == XMM0 || dwarf == ST0) {
        result->size = dwarf == XMM0 ? 16 : 10;
        float_store(dwarf == XMM0 ? FLOAT_DOUBLE : FLOAT_X87, result->bytes, 1.5);
    }
    result->address = 0xdead;
    result->state = dwarf == NOT_SAVED    ? REGISTER_NOT_SAVED
                    : dwarf == UNREADABLE ? REGISTER_UNREADABLE
                    : dwarf == MISSING    ? REGISTER_UNAVAILABLE
                                          : REGISTER_KNOWN;
}

static bool ask(struct machine_host *host UNUSED, struct evaluation *evaluation,
                const struct expression *from UNUSED, enum machine_question question,
                uint64_t operand, uint64_t *answer)
{
    static const uint64_t bases[] = {
        [ASK_CFA] = CFA,
        [ASK_FRAME_BASE] = FRAME_BASE,
        [ASK_OBJECT_ADDRESS] = OBJECT,
        [ASK_THREAD_LOCAL] = TLS_BLOCK,
        [ASK_ADDRESS_TABLE] = 0x900,
        [ASK_PARAMETER] = 0xa00,
        [ASK_VARIABLE] = 0xb00,
    };
    *answer = bases[question] + operand;
    return operand != NO_DIE || evaluation_fail(evaluation, VALUE_ERROR, "no such DIE");
}

static bool base_type(struct machine_host *host UNUSED, struct evaluation *evaluation,
                      const struct expression *from UNUSED, uint64_t offset, struct cell_type *type)
{
    static const struct cell_type types[] = {
        [I8] = { CELL_SIGNED, 8, 0 },
        [U8] = { CELL_UNSIGNED, 8, 0 },
        [I32] = { CELL_SIGNED, 32, 0 },
        [U32] = { CELL_UNSIGNED, 32, 0 },
        [I64] = { CELL_SIGNED, 64, 0 },
        [U64] = { CELL_UNSIGNED, 64, 0 },
        [I128] = { CELL_SIGNED, 128, 0 },
        [U128] = { CELL_UNSIGNED, 128, 0 },
        [F32] = { CELL_FLOAT, 32, FLOAT_SINGLE },
        [F64] = { CELL_FLOAT, 64, FLOAT_DOUBLE },
        [F80] = { CELL_FLOAT, 128, FLOAT_X87 },
        [I1] = { CELL_SIGNED, 1, 0 },
    };
    if (offset >= COUNT_OF(types))
        return evaluation_fail(evaluation, VALUE_ERROR, "no such DIE");
    *type = types[offset];
    return true;
}

static bool procedure(struct machine_host *host UNUSED, struct evaluation *evaluation,
                      const struct expression *from, uint64_t offset, bool in_unit,
                      struct expression *result)
{
    static const uint8_t add_one[] = { DW_OP_plus_uconst, 1 };
    static const uint8_t add_two[] = { DW_OP_plus_uconst, 2 };
    static const uint8_t recurse[] = { DW_OP_call2, RECURSE, 0 };
    *result = *from;
    result->bytes = offset == RECURSE ? recurse : in_unit ? add_one : add_two;
    result->size = offset == RECURSE ? sizeof recurse : offset == EMPTY ? 0 : sizeof add_one;
    return offset <= EMPTY || evaluation_fail(evaluation, VALUE_ERROR, "no such DIE");
}

/* Register 5 held 0x55 and pointed to 0x1234; XMM0 held the float 2. */
static bool entry_value(struct machine_host *host UNUSED, struct evaluation *evaluation,
                        unsigned dwarf, size_t pointee_size, struct cell *value)
{
    evaluation_note_origin(evaluation, ORIGIN_ENTRY_VALUE);
    *value = dwarf == XMM0 ? (struct cell){ 0x40000000, { CELL_FLOAT, 32, FLOAT_SINGLE } }
                           : cell_make(cell_generic_type(8), pointee_size ? 0x1234 : 0x55);
    return dwarf == 5 || dwarf == XMM0 ||
           evaluation_fail(evaluation, VALUE_NO_ENTRY_VALUE, "not recorded");
}

static struct view view = { .arch = &arch_x86_64, .read = read_memory };
static struct machine_host host = { &view,     BIAS,      read_register, ask,
                                    base_type, procedure, entry_value };

struct program {
    size_t size;
    uint8_t bytes[40];
};

#define OPS(...)                            \
    {                                       \
        sizeof((uint8_t[]){ __VA_ARGS__ }), \
        {                                   \
            __VA_ARGS__                     \
        }                                   \
    }
#define NEG(number) ((uint8_t)-(number))

static struct expression expression_of(const struct program *program, uint8_t address_size)
{
    return (struct expression){ program->bytes, program->size, address_size, 4, NULL, true };
}

static const struct computation {
    struct program program;
    uint128_t result;
} computations[] = {
    { OPS(DW_OP_addr, 8, 7, 6, 5, 4, 3, 2, 1), 0x0102030405060708 + BIAS },
    { OPS(DW_OP_GNU_encoded_addr, DW_EH_PE_udata2, 2, 1), 0x102 + BIAS },
    { OPS(DW_OP_lit0), 0 },
    { OPS(DW_OP_lit31), 31 },
    { OPS(DW_OP_const1u, 0xff), 0xff },
    { OPS(DW_OP_const1s, 0xff), UINT64_MAX },
    { OPS(DW_OP_const2u, 0, 0x80), 0x8000 },
    { OPS(DW_OP_const2s, 0, 0x80), (uint64_t)-0x8000 },
    { OPS(DW_OP_const4u, 0, 0, 0, 0x80), 0x80000000 },
    { OPS(DW_OP_const4s, 0, 0, 0, 0x80), 0xffffffff80000000 },
    { OPS(DW_OP_const8u, 1, 0, 0, 0, 0, 0, 0, 0x80), 0x8000000000000001 },
    { OPS(DW_OP_const8s, 1, 0, 0, 0, 0, 0, 0, 0x80), 0x8000000000000001 },
    { OPS(DW_OP_constu, 0xe5, 0x8e, 0x26), 624485 },
    { OPS(DW_OP_consts, 0x7c), (uint64_t)-4 },

    { OPS(DW_OP_lit3, DW_OP_dup, DW_OP_plus), 6 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_drop), 1 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_over), 1 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2), 1 },
    { OPS(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus), 4 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 2 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_drop), 3 },

    { OPS(DW_OP_const1s, NEG(5), DW_OP_abs), 5 },
    { OPS(DW_OP_lit5, DW_OP_neg), (uint64_t)-5 },
    { OPS(DW_OP_lit5, DW_OP_not), ~UINT64_C(5) },
    { OPS(DW_OP_lit12, DW_OP_lit10, DW_OP_and), 8 },
    { OPS(DW_OP_lit12, DW_OP_lit10, DW_OP_or), 14 },
    { OPS(DW_OP_lit12, DW_OP_lit10, DW_OP_xor), 6 },
    { OPS(DW_OP_lit12, DW_OP_lit10, DW_OP_mul), 120 },
    { OPS(DW_OP_lit1, DW_OP_plus_uconst, 0x80, 1), 129 },
    { OPS(DW_OP_const1s, NEG(7), DW_OP_lit2, DW_OP_div), (uint64_t)-3 },
    { OPS(DW_OP_const1s, NEG(7), DW_OP_lit10, DW_OP_mod), (uint64_t)-7 % 10 },
    { OPS(DW_OP_lit3, DW_OP_lit4, DW_OP_shl), 48 },
    { OPS(DW_OP_lit3, DW_OP_const1u, 64, DW_OP_shl), 0 },
    { OPS(DW_OP_const1s, NEG(16), DW_OP_const1u, 60, DW_OP_shr), 15 },
    { OPS(DW_OP_const1s, NEG(16), DW_OP_lit2, DW_OP_shra), (uint64_t)-4 },
    { OPS(DW_OP_const1s, NEG(16), DW_OP_const1u, 200, DW_OP_shra), UINT64_MAX },
    { OPS(DW_OP_const1s, NEG(1), DW_OP_lit0, DW_OP_lt), 1 },
    { OPS(DW_OP_const1s, NEG(1), DW_OP_lit0, DW_OP_gt), 0 },
    { OPS(DW_OP_lit2, DW_OP_lit2, DW_OP_le), 1 },
    { OPS(DW_OP_lit1, DW_OP_lit2, DW_OP_ge), 0 },
    { OPS(DW_OP_lit2, DW_OP_lit2, DW_OP_eq), 1 },
    { OPS(DW_OP_lit2, DW_OP_lit2, DW_OP_ne), 0 },

    { OPS(DW_OP_lit1, DW_OP_nop, DW_OP_skip, 1, 0, DW_OP_lit2), 1 },
    { OPS(DW_OP_lit1, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2), 2 },
    { OPS(DW_OP_lit9, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, NEG(6), 0xff), 0 },
    { OPS(DW_OP_lit1, DW_OP_call2, ADD_ONE, 0, DW_OP_call4, ADD_ONE, 0, 0, 0), 3 },
    { OPS(DW_OP_lit1, DW_OP_call_ref, ADD_ONE, 0, 0, 0), 3 },
    { OPS(DW_OP_lit1, DW_OP_call2, EMPTY, 0), 1 },

    { OPS(DW_OP_breg3, 0x7f), 0x2ff },
    { OPS(DW_OP_breg31, 1), 0x1f01 },
    { OPS(DW_OP_bregx, 40, 2), 0x2802 },
    { OPS(DW_OP_reg6), 0x600 },
    { OPS(DW_OP_fbreg, 0x78), FRAME_BASE - 8 },
    { OPS(DW_OP_call_frame_cfa), CFA },
    { OPS(DW_OP_push_object_address), OBJECT },
    { OPS(DW_OP_lit8, DW_OP_form_tls_address), TLS_BLOCK + 8 },
    { OPS(DW_OP_lit8, DW_OP_GNU_push_tls_address), TLS_BLOCK + 8 },
    { OPS(DW_OP_addrx, 1), 0x901 + BIAS },
    { OPS(DW_OP_GNU_addr_index, 1), 0x901 + BIAS },
    { OPS(DW_OP_constx, 1), 0x901 },
    { OPS(DW_OP_GNU_const_index, 1), 0x901 },
    { OPS(DW_OP_GNU_parameter_ref, 7, 0, 0, 0), 0xa07 },
    { OPS(DW_OP_GNU_variable_value, 7, 0, 0, 0), 0xb07 },

    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref), 0xf7f6f5f4f3f2f1f0 },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref_size, 2), 0xf1f0 },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref_type, 1, I8, DW_OP_convert, 0), (uint64_t)-16 },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_GNU_deref_type, 16, U128),
      WIDE(0xfffefdfcfbfaf9f8, 0xf7f6f5f4f3f2f1f0) },
    { OPS(DW_OP_lit0, DW_OP_const1u, MEMORY, DW_OP_xderef), 0xf7f6f5f4f3f2f1f0 },
    { OPS(DW_OP_lit0, DW_OP_const1u, MEMORY, DW_OP_xderef_size, 1), 0xf0 },
    { OPS(DW_OP_lit0, DW_OP_const1u, MEMORY, DW_OP_xderef_type, 4, U32), 0xf3f2f1f0 },

    { OPS(DW_OP_const_type, U8, 1, 200, DW_OP_dup, DW_OP_plus), 144 },
    { OPS(DW_OP_GNU_const_type, F32, F32_BYTES(0x40, 0x20), DW_OP_GNU_convert, I32), 2 },
    { OPS(TYPED(NEG(7), I32), TYPED(2, I32), DW_OP_mod), UINT32_MAX },
    { OPS(TYPED(NEG(7), U32), TYPED(2, U32), DW_OP_div), 0x7ffffffc },
    { OPS(TYPED(NEG(1), U32), TYPED(0, U32), DW_OP_gt), 1 },
    { OPS(TYPED(NEG(1), U8), DW_OP_abs), 255 },
    { OPS(TYPED(NEG(1), I8), DW_OP_convert, U64), UINT64_MAX },
    { OPS(TYPED(NEG(1), U8), DW_OP_convert, I64), 255 },
    { OPS(TYPED(3, I1), DW_OP_convert, I32), UINT32_MAX },
    { OPS(TYPED(NEG(2), I32), DW_OP_lit3, DW_OP_mul), (uint32_t)-6 },
    { OPS(TYPED(NEG(1), U64), DW_OP_convert, U128, DW_OP_dup, DW_OP_mul), WIDE(-2, 1) },
    { OPS(TYPED(NEG(8), I128), DW_OP_const1u, 100, DW_OP_shra), ~(uint128_t)0 },
    { OPS(F64_ONE_AND_A_HALF, F64_OF(2), DW_OP_plus), 0x400c000000000000 },
    { OPS(F64_ONE_AND_A_HALF, F64_OF(2), DW_OP_minus), 0xbfe0000000000000 },
    { OPS(F64_ONE_AND_A_HALF, F64_OF(2), DW_OP_mul), 0x4008000000000000 },
    { OPS(F64_OF(1), F64_OF(3), DW_OP_div), 0x3fd5555555555555 },
    { OPS(F64_OF(1), F64_OF(0), DW_OP_div), 0x7ff0000000000000 },
    { OPS(F64_OF(0), DW_OP_dup, DW_OP_div, DW_OP_dup, DW_OP_ge), 0 },
    { OPS(F64_OF(NEG(2)), F64_ONE_AND_A_HALF, DW_OP_lt), 1 },
    { OPS(F64_OF(0), DW_OP_neg), 0x8000000000000000 },
    { OPS(F64_OF(NEG(2)), DW_OP_abs), 0x4000000000000000 },
    { OPS(F64_ONE_AND_A_HALF, DW_OP_convert, F32), 0x3fc00000 },
    { OPS(F64_ONE_AND_A_HALF, DW_OP_convert, F80), WIDE(0x3fff, 0xc000000000000000) },
    { OPS(F64_ONE_AND_A_HALF, DW_OP_reinterpret, 0, DW_OP_lit1, DW_OP_or), 0x3ff8000000000001 },
    { OPS(TYPED(1, F32), DW_OP_GNU_reinterpret, U32, DW_OP_lit23, DW_OP_shr), 127 },
    { OPS(DW_OP_GNU_regval_type, ST0, F32), 0x3fc00000 },

    { OPS(DW_OP_entry_value, 1, DW_OP_reg5, DW_OP_plus_uconst, 1), 0x56 },
    { OPS(DW_OP_GNU_entry_value, 2, DW_OP_breg5, 2), 0x57 },
    { OPS(DW_OP_entry_value, 3, DW_OP_breg5, 0, DW_OP_deref), 0x1234 },
    { OPS(DW_OP_entry_value, 4, DW_OP_breg5, 0, DW_OP_deref_size, 1), 0x34 },
    { OPS(DW_OP_entry_value, 3, DW_OP_regval_type, XMM0, F32, DW_OP_convert, I32), 2 },
    { OPS(DW_OP_implicit_value, 2, 1, 2), 0x201 },
    { OPS(DW_OP_lit7, DW_OP_stack_value), 7 },
};

static const struct computation narrow_computations[] = {
    { OPS(DW_OP_addr, 4, 3, 2, 1), 0x01020304 + BIAS },
    { OPS(DW_OP_const1s, NEG(1)), UINT32_MAX },
    { OPS(TYPED(7, U64), DW_OP_consts, 0x7e, DW_OP_plus), 5 },
    { OPS(DW_OP_constu, 0x80, 0x80, 0x80, 0x80, 0x10), 0x100000000 },
    { OPS(DW_OP_const4u, 0, 0, 0, 0x80, DW_OP_lit0, DW_OP_lt), 1 },
    { OPS(DW_OP_const4u, 0, 0, 0, 0x80, DW_OP_dup, DW_OP_plus), 0 },
    { OPS(DW_OP_const1s, NEG(16), DW_OP_lit28, DW_OP_shr), 15 },
    { OPS(DW_OP_const1s, NEG(16), DW_OP_lit2, DW_OP_div), (uint32_t)-8 },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref), 0xf3f2f1f0 },
};

static void assert_computes(const struct computation *test, uint8_t address_size)
{
    struct expression expression = expression_of(&test->program, address_size);
    struct evaluation evaluation = { 0 };
    struct cell result;
    ck_assert_msg(machine_compute(&host, &evaluation, &expression, NULL, &result), "%s",
                  evaluation.reason);
    ck_assert_uint_eq((uint64_t)result.bits, (uint64_t)test->result);
    ck_assert_uint_eq((uint64_t)(result.bits >> 64), (uint64_t)(test->result >> 64));
}

TEST_EACH(machine, computes, COUNT_OF(computations))
{
    assert_computes(&computations[_i], 8);
}

TEST_EACH(machine, computes_in_32_bits, COUNT_OF(narrow_computations))
{
    assert_computes(&narrow_computations[_i], 4);
}

static const struct failure {
    struct program program;
    enum value_state state;
    const char *reason;
} failures[] = {
    { OPS(0x01), VALUE_ERROR, "DW_OP_0x01 is unknown" },
    { OPS(DW_OP_lit1, DW_OP_lit0, DW_OP_div), VALUE_ERROR, "division by zero" },
    { OPS(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), VALUE_ERROR, "division by zero" },
    { OPS(DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, DW_OP_const1s, NEG(1), DW_OP_div), VALUE_ERROR,
      "overflows" },
    { OPS(TYPED(1, I128), DW_OP_const1u, 127, DW_OP_shl, TYPED(NEG(1), I128), DW_OP_mod),
      VALUE_ERROR, "overflows" },
    { OPS(DW_OP_skip, NEG(3), 0xff), VALUE_ERROR, "too long" },
    { OPS(DW_OP_lit0, DW_OP_skip, NEG(4), 0xff), VALUE_ERROR, "overflows its stack" },
    { OPS(DW_OP_skip, 1, 0), VALUE_ERROR, "branches out" },
    { OPS(DW_OP_lit1, DW_OP_bra, NEG(5), 0xff), VALUE_ERROR, "branches out" },
    { OPS(DW_OP_call2, RECURSE, 0), VALUE_ERROR, "too deeply" },
    { OPS(DW_OP_call4, NO_DIE, 0, 0, 0), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_call_ref, NO_DIE, 0, 0, 0), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_addrx, NO_DIE), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_constx, NO_DIE), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_GNU_parameter_ref, NO_DIE, 0, 0, 0), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_GNU_variable_value, NO_DIE, 0, 0, 0), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_lit0, DW_OP_convert, NO_DIE), VALUE_ERROR, "no such DIE" },
    { OPS(DW_OP_lit0, DW_OP_pick, 1), VALUE_ERROR, "takes more" },
    { OPS(DW_OP_GNU_encoded_addr, DW_EH_PE_pcrel | DW_EH_PE_udata2, 0, 0), VALUE_ERROR,
      "relative" },
    { OPS(DW_OP_GNU_encoded_addr, 7, 0, 0), VALUE_ERROR, "unknown" },
    { OPS(DW_OP_reg0 + NOT_SAVED), VALUE_NOT_SAVED, "register 2" },
    { OPS(DW_OP_breg0 + NOT_SAVED, 0), VALUE_NOT_SAVED, "register 2" },
    { OPS(DW_OP_regval_type, NOT_SAVED, I32), VALUE_NOT_SAVED, "register 2" },
    { OPS(DW_OP_bregx, UNREADABLE, 0), VALUE_UNREADABLE, "0xdead" },
    { OPS(DW_OP_regx, MISSING), VALUE_UNREADABLE, "not available" },
    { OPS(DW_OP_regx, 0x80, 0x80, 0x80, 0x80, 0x10), VALUE_UNREADABLE, "not available" },
    { OPS(DW_OP_regval_type, 3, I128), VALUE_ERROR, "wider" },
    { OPS(DW_OP_const1u, MEMORY + 9, DW_OP_deref), VALUE_UNREADABLE, "0x49" },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref_type, 9, U64), VALUE_ERROR, "size" },
    { OPS(MINUS_20_IN_32_BITS, DW_OP_lit3, DW_OP_div, DW_OP_const1u, 32, DW_OP_shl),
      VALUE_OPTIMIZED_OUT, "ambiguous" },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref_size, 0), VALUE_ERROR, "size" },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_deref_type, 4, F64), VALUE_ERROR, "size" },
    { OPS(DW_OP_lit1, DW_OP_const1u, MEMORY, DW_OP_xderef), VALUE_ERROR, "address space" },
    { OPS(DW_OP_const_type, I32, 1, 0), VALUE_ERROR, "size" },
    { OPS(DW_OP_lit0, DW_OP_reinterpret, F32), VALUE_ERROR, "another size" },
    { OPS(TYPED(1, I32), TYPED(1, I64), DW_OP_plus), VALUE_ERROR, "different types" },
    { OPS(TYPED(1, I32), TYPED(1, U32), DW_OP_lt), VALUE_ERROR, "different types" },
    { OPS(F64_OF(1), DW_OP_lit1, DW_OP_plus), VALUE_ERROR, "different types" },
    { OPS(F64_OF(1), DW_OP_dup, DW_OP_mod), VALUE_ERROR, "float" },
    { OPS(F64_OF(1), DW_OP_lit1, DW_OP_shl), VALUE_ERROR, "float" },
    { OPS(F64_OF(1), DW_OP_not), VALUE_ERROR, "float" },
    { OPS(F64_OF(1), DW_OP_plus_uconst, 1), VALUE_ERROR, "float" },
    { OPS(F64_OF(1)), VALUE_ERROR, "float" },
    { OPS(DW_OP_entry_value, 1, DW_OP_reg4), VALUE_NO_ENTRY_VALUE, "not recorded" },
    { OPS(DW_OP_entry_value, 1, DW_OP_lit0), VALUE_NO_ENTRY_VALUE, "only registers" },
    { OPS(DW_OP_entry_value, 3, DW_OP_breg5, 8, DW_OP_deref), VALUE_NO_ENTRY_VALUE, "only" },
    { OPS(DW_OP_entry_value, 3, DW_OP_regval_type, XMM0, F64), VALUE_ERROR, "wider" },
    { OPS(DW_OP_reg3, DW_OP_GNU_uninit), VALUE_OPTIMIZED_OUT, "not initialised" },
    { OPS(DW_OP_reg3, DW_OP_lit1), VALUE_ERROR, "goes on" },
    { OPS(DW_OP_lit1, DW_OP_stack_value, DW_OP_neg), VALUE_ERROR, "goes on" },
    { OPS(DW_OP_reg3, DW_OP_piece, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1), VALUE_ERROR,
      "too large" },
    { OPS(DW_OP_nop), VALUE_OPTIMIZED_OUT, "did not keep" },
};

static struct location locate(struct machine_host *with, struct arena *arena,
                              const struct program *program)
{
    struct expression expression = expression_of(program, 8);
    return machine_locate(with, &(struct evaluation){ .arena = arena }, &expression, NULL);
}

static void assert_fails(struct machine_host *with, const struct failure *test)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct location location = locate(with, &arena, &test->program);
    const struct piece *piece = &location.pieces[location.count - 1];
    ck_assert_int_eq(piece->kind, PIECE_UNKNOWN);
    ck_assert_msg(strstr(piece->reason, test->reason), "%s", piece->reason);
    ck_assert_int_eq(piece->state, test->state);
}

TEST_EACH(machine, fails, COUNT_OF(failures))
{
    assert_fails(&host, &failures[_i]);
}

TEST(machine, every_operation_that_pops_checks_the_stack)
{
    static const struct program needing_one[] = {
        OPS(DW_OP_deref),
        OPS(DW_OP_dup),
        OPS(DW_OP_drop),
        OPS(DW_OP_abs),
        OPS(DW_OP_neg),
        OPS(DW_OP_not),
        OPS(DW_OP_bra, 0, 0),
        OPS(DW_OP_plus_uconst, 0),
        OPS(DW_OP_stack_value),
        OPS(DW_OP_deref_size, 1),
        OPS(DW_OP_convert, 0),
        OPS(DW_OP_reinterpret, 0),
        OPS(DW_OP_form_tls_address),
        OPS(DW_OP_deref_type, 1, I8),
        OPS(DW_OP_lit0, DW_OP_xderef_size, 1),
        OPS(DW_OP_lit0, DW_OP_xderef_type, 1, I8),
        OPS(DW_OP_lit0, DW_OP_lit0, DW_OP_rot),
    };
    static const uint8_t needing_two[] = {
        DW_OP_over, DW_OP_swap, DW_OP_xderef, DW_OP_and, DW_OP_div, DW_OP_minus, DW_OP_mod,
        DW_OP_mul,  DW_OP_or,   DW_OP_plus,   DW_OP_shl, DW_OP_shr, DW_OP_shra,  DW_OP_xor,
        DW_OP_eq,   DW_OP_ge,   DW_OP_gt,     DW_OP_le,  DW_OP_lt,  DW_OP_ne,
    };
    for (size_t i = 0; i < COUNT_OF(needing_one); i++)
        assert_fails(&host, &(struct failure){ needing_one[i], VALUE_ERROR, "takes more" });
    for (size_t i = 0; i < COUNT_OF(needing_two); i++)
        assert_fails(&host, &(struct failure){
                                { 2, { DW_OP_lit0, needing_two[i] } }, VALUE_ERROR, "takes more" });
}

TEST(machine, every_operand_can_be_cut_short)
{
    for (unsigned code = 0; code <= UINT8_MAX; code++) {
        struct program program = { 20, { (uint8_t)code, 1, 1 } };
        struct expression expression = expression_of(&program, 8);
        struct operation operation;
        size_t length = 0;
        expression_next(&expression, &length, &operation);
        for (program.size = 1; program.size < length; program.size++)
            assert_fails(&host, &(struct failure){ program, VALUE_ERROR, "cut short" });
    }
}

TEST(machine, operations_outside_cfi_need_a_fuller_host)
{
    static const struct program programs[] = {
        OPS(DW_OP_fbreg, 0),
        OPS(DW_OP_call_frame_cfa),
        OPS(DW_OP_push_object_address),
        OPS(DW_OP_call2, 1, 0),
        OPS(DW_OP_const_type, I8, 1, 0),
        OPS(DW_OP_entry_value, 1, DW_OP_reg5),
        OPS(DW_OP_lit0, DW_OP_GNU_push_tls_address),
    };
    struct machine_host bare = { .view = &view, .read_register = read_register };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        assert_fails(&bare, &(struct failure){ programs[i], VALUE_ERROR, "no meaning here" });
}

static const struct {
    struct program program;
    enum value_origin origin;
    const char *bytes; /* Of an object of half as many bytes; ".." for an unknown one. */
} locations[] = {
    { OPS(DW_OP_const1u, MEMORY + 14), ORIGIN_MEMORY, "feff.." },
    { OPS(DW_OP_const1u, MEMORY + 4, DW_OP_deref_size, 10, DW_OP_stack_value), ORIGIN_COMPUTED,
      "f4f5f6f7f8f9fafbfcfd" },
    { OPS(MINUS_20_IN_32_BITS, DW_OP_lit2, DW_OP_shra, DW_OP_stack_value), ORIGIN_CONSTANT,
      "........" },
    { OPS(MINUS_20_IN_32_BITS, DW_OP_lit2, DW_OP_shra, DW_OP_stack_value), ORIGIN_CONSTANT,
      "fbffff3f00000000" },
    { OPS(DW_OP_reg3), ORIGIN_REGISTER, "0003000000000000.." },
    { OPS(DW_OP_regx, ST0), ORIGIN_REGISTER, "0000c03f" },
    { OPS(DW_OP_regx, ST0), ORIGIN_REGISTER, "000000000000f83f" },
    { OPS(DW_OP_implicit_value, 2, 7, 8), ORIGIN_CONSTANT, "0708.." },
    { OPS(DW_OP_lit7, DW_OP_stack_value), ORIGIN_CONSTANT, "0700" },
    { OPS(DW_OP_breg3, 1, DW_OP_stack_value), ORIGIN_COMPUTED, "0103" },
    { OPS(TYPED(NEG(1), I8), DW_OP_stack_value), ORIGIN_CONSTANT, "ff.." },
    { OPS(DW_OP_entry_value, 1, DW_OP_reg5, DW_OP_stack_value), ORIGIN_ENTRY_VALUE, "5500" },
    { OPS(DW_OP_reg3, DW_OP_piece, 2, DW_OP_piece, 1, DW_OP_const1u, MEMORY, DW_OP_piece, 1),
      ORIGIN_REGISTER, "0003..f0.." },
    { OPS(DW_OP_reg3, DW_OP_piece, 2, DW_OP_breg0 + NOT_SAVED, 0, DW_OP_stack_value, DW_OP_piece, 1,
          DW_OP_reg6, DW_OP_GNU_uninit, DW_OP_piece, 1, DW_OP_lit9, DW_OP_stack_value, DW_OP_piece,
          1),
      ORIGIN_REGISTER, "0003....09" },
    { OPS(DW_OP_reg3, DW_OP_bit_piece, 4, 8, DW_OP_const1u, MEMORY, DW_OP_bit_piece, 12, 4),
      ORIGIN_REGISTER, "f3f1" },
    { OPS(DW_OP_const1u, MEMORY, DW_OP_lit9, DW_OP_stack_value, DW_OP_piece, 1, DW_OP_piece, 1),
      ORIGIN_CONSTANT, "09.." },
    { OPS(DW_OP_bit_piece, 1, 0, DW_OP_reg3, DW_OP_bit_piece, 15, 1), ORIGIN_MEMORY, "..03" },
    { OPS(DW_OP_reg3, DW_OP_piece, 1, 0x01, DW_OP_reg3, DW_OP_piece, 1), ORIGIN_REGISTER, "00.." },
};

TEST_EACH(machine, locates, COUNT_OF(locations))
{
    AUTO_ARENA struct arena arena = { 0 };
    AUTO_BUFFER struct buffer text = { 0 };
    uint64_t size = strlen(locations[_i].bytes) / 2;
    struct location location =
        location_fit(&arena, locate(&host, &arena, &locations[_i].program), size);
    for (uint64_t i = 0; i < size; i++) {
        uint8_t byte = 0;
        struct gap gap;
        bool is_known = location_read(&location, &view, 8 * i, 8, &byte, &gap) == 8;
        buffer_printf(&text, is_known ? "%02x" : "..", byte);
    }
    ck_assert_str_eq(text.data, locations[_i].bytes);
    ck_assert_int_eq(location.pieces[0].origin, locations[_i].origin);
}

TEST(machine, implicit_pointer_has_a_signed_offset)
{
    AUTO_ARENA struct arena arena = { 0 };
    const struct program program = OPS(DW_OP_implicit_pointer, 9, 0, 0, 0, 0x7c, DW_OP_piece, 8,
                                       DW_OP_GNU_implicit_pointer, 8, 0, 0, 0, 4, DW_OP_piece, 8);
    struct location location = locate(&host, &arena, &program);
    ck_assert_uint_eq(location.count, 2);
    ck_assert_int_eq(location.pieces[0].kind, PIECE_IMPLICIT_POINTER);
    ck_assert_uint_eq(location.pieces[0].target_die, 9);
    ck_assert_int_eq(location.pieces[0].target_offset, -4);
    ck_assert_int_eq(location.pieces[1].target_offset, 4);

    struct expression expression = expression_of(&program, 8);
    struct evaluation evaluation = { 0 };
    ck_assert(!machine_compute(&host, &evaluation, &expression, NULL, &(struct cell){ 0 }));
    ck_assert_int_eq(evaluation.state, VALUE_OPTIMIZED_OUT);
}

TEST(machine, prints_operations)
{
    AUTO_BUFFER struct buffer text = { 0 };
    const struct program program =
        OPS(DW_OP_breg7, 0x78, DW_OP_entry_value, 1, DW_OP_reg5, DW_OP_const_type, 0x2a, 2, 1, 2,
            DW_OP_lit3, DW_OP_const2u, 1);
    struct expression expression = expression_of(&program, 8);
    expression_add_text(&text, &expression);
    ck_assert_str_eq(text.data, "DW_OP_breg7 -8; DW_OP_entry_value(DW_OP_reg5); "
                                "DW_OP_const_type <0x2a> [01 02]; DW_OP_lit3; "
                                "DW_OP_const2u (cut short)");
}

TEST(machine, random_bytes_end_with_a_location)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct program program = { .size = unit_random(&seed) % sizeof program.bytes };
        for (size_t i = 0; i < program.size; i++) {
            uint64_t random = unit_random(&seed);
            program.bytes[i] = (uint8_t)(i < 3 ? DW_OP_lit0 + random % 32 : random % 0xaa);
        }
        AUTO_ARENA struct arena arena = { 0 };
        struct location location = location_fit(&arena, locate(&host, &arena, &program), 16);
        uint8_t bytes[16] = { 0 };
        struct gap gap;
        if (location_read(&location, &view, 0, 128, bytes, &gap) < 128 &&
            !*gap_reason(&arena, &gap))
            ck_abort_msg("no reason in round %d", round);
    }
}
