/* ARM's unwind tables, and looking ahead to where they hold. */
#include "dwarf/unwind/exidx.h"

#include "arch/arm/arm.h"
#include "arch/arm/lookahead.h"
#include "tests/unit/unit.h"

enum {
    BASE = 0x10000
};

struct memory {
    struct view view;
    const void *bytes;
    size_t size;
};

static size_t read_bytes(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct memory *memory = context;
    if (address < BASE || address - BASE >= memory->size)
        return 0;
    size = MIN(size, memory->size - (address - BASE));
    memcpy(bytes, (const char *)memory->bytes + (address - BASE), size);
    return size;
}

static size_t read_view(struct view *view, uint64_t address, void *bytes, size_t size)
{
    return read_bytes(CONTAINER_OF(view, struct memory, view), address, bytes, size);
}

/* From word `index` of the table to an offset from its start. */
#define PREL31(index, offset) ((uint32_t)((offset) - 4 * (index)) & 0x7fffffff)

/* clang-format off */
static const uint32_t table[] = {
    PREL31(0, -0x500), 0x80a8b0b0,
    PREL31(2, -0x400), 1,
    PREL31(4, -0x300), PREL31(5, 40),
    PREL31(6, -0x200), PREL31(7, 48),
    PREL31(8, -0x100), PREL31(9, 56),
    0x8101b108, 0x8400b0b0, /* ARM's long form. */
    0x00001234, 0x000284b0, /* A language's own personality routine. */
    0x8102b0b0,             /* Cut short. */
};
/* clang-format on */

static const struct {
    int offset;
    enum exidx_status status;
    size_t size;
    uint8_t bytes[6];
} lookups[] = {
    { -0x501, EXIDX_ABSENT, 0, { 0 } },
    { -0x500, EXIDX_FOUND, 3, { 0xa8, 0xb0, 0xb0 } },
    { -0x401, EXIDX_FOUND, 3, { 0xa8, 0xb0, 0xb0 } },
    { -0x400, EXIDX_ABSENT, 0, { 0 } },
    { -0x2f0, EXIDX_FOUND, 6, { 0xb1, 0x08, 0x84, 0x00, 0xb0, 0xb0 } },
    { -0x1f0, EXIDX_FOUND, 3, { 0x02, 0x84, 0xb0 } },
    { -0x010, EXIDX_DAMAGED, 0, { 0 } },
};

TEST_EACH(exidx, finds_a_functions_instructions, COUNT_OF(lookups))
{
    struct memory memory = { { .read = read_view }, table, sizeof table };
    struct exidx_code code;
    ck_assert_int_eq(exidx_find(&memory.view, BASE, 40, BASE + lookups[_i].offset, &code),
                     lookups[_i].status);
    if (lookups[_i].status == EXIDX_FOUND) {
        ck_assert_uint_eq(code.size, lookups[_i].size);
        ck_assert_mem_eq(code.bytes, lookups[_i].bytes, code.size);
    }
}

#define CODE(...) { { __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) }

static const struct {
    struct exidx_code code;
    unsigned base;
    int32_t cfa, lr;
    uint32_t core, doubles;
} frames[] = {
    { CODE(0xb0, 0xff), ARM_SP, 0, 0, 0, 0 },
    { CODE(0x02, 0xab), ARM_SP, 32, 28, 0x40f0, 0 },
    { CODE(0x9b, 0x40, 0x84, 0x80), 11, 4, 0, 0x4800, 0 },
    { CODE(0xb2, 0x80, 0x01, 0xb1, 0x08, 0x84, 0x00), ARM_SP, 0x40c, 0x408, 0x4008, 0 },
    { CODE(0xc9, 0x81, 0xa8), ARM_SP, 24, 20, 0x4010, 0x300 },
    { CODE(0xd0, 0xb8, 0xc8, 0xf0), ARM_SP, 28, 0, 0, 0x80000100 },
};

TEST_EACH(exidx, decodes_a_frame, COUNT_OF(frames))
{
    struct exidx_frame frame;
    ck_assert_int_eq(exidx_decode(&frames[_i].code, &frame), EXIDX_FOUND);
    ck_assert_uint_eq(frame.base, frames[_i].base);
    ck_assert_int_eq(frame.cfa, frames[_i].cfa);
    ck_assert_int_eq(frame.core[ARM_LR], frames[_i].lr);
    ck_assert_uint_eq(frame.saved_core, frames[_i].core);
    ck_assert_uint_eq(frame.saved_doubles, frames[_i].doubles);
}

static const struct exidx_code damaged[] = {
    CODE(0x84),       CODE(0x9d),       CODE(0xb1, 0x10), CODE(0xb2, 0xff, 0xff, 0xff, 0xff, 0x0f),
    CODE(0xc8, 0xf1), CODE(0xa8, 0x97), CODE(0xff, 0x00),
};

TEST_EACH(exidx, refuses_damaged_instructions, COUNT_OF(damaged))
{
    ck_assert_int_eq(exidx_decode(&damaged[_i], &(struct exidx_frame){ 0 }), EXIDX_DAMAGED);
}

static const struct {
    bool is_thumb;
    uint16_t code[12];
    int kind;
    int32_t change;
} paths[] = {
    /* push {r4, lr}; vpush {d8}; sub.w sp, #4096; sub sp, #8; blx r3 */
    { true, { 0xb510, 0xed2d, 0x8b02, 0xf5ad, 0x5d80, 0xb082, 0x4798 }, AHEAD_CALL, -4120 },
    /* it eq; popeq {r4, pc}; b over the udf; udf; add sp, #8; ldr pc, [sp], #4 */
    { true, { 0xbf08, 0xbd10, 0xe000, 0xde00, 0xb002, 0xf85d, 0xfb04 }, AHEAD_RETURN, 12 },
    { true, { 0x46bd, 0xbd80 }, AHEAD_UNKNOWN, 0 }, /* mov sp, r7 */
    { true, { 0x4718 }, AHEAD_UNKNOWN, 0 },         /* bx r3 */
    { true, { 0xe7fe }, AHEAD_UNKNOWN, 0 },         /* b . */
    /* add sp, #1024; popne {r4, pc}; pop {r4, lr}; bx lr */
    { false,
      { 0xdb01, 0xe28d, 0x8010, 0x18bd, 0x4010, 0xe8bd, 0xff1e, 0xe12f },
      AHEAD_RETURN,
      1032 },
};

TEST_EACH(exidx, looks_ahead_to_a_call_or_a_return, COUNT_OF(paths))
{
    struct memory memory = { .bytes = paths[_i].code, .size = sizeof paths[_i].code };
    struct lookahead ahead = arm_look_ahead(BASE, paths[_i].is_thumb, read_bytes, &memory);
    ck_assert_int_eq(ahead.kind, paths[_i].kind);
    ck_assert_int_eq(ahead.stack_change, paths[_i].change);
}

TEST(exidx, random_tables_and_code_stay_within_bounds)
{
    uint64_t seed = 7, noise[256];
    struct memory memory = { { .read = read_view }, noise, sizeof noise };
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < COUNT_OF(noise); i++)
            noise[i] = unit_random(&seed) & (round % 2 ? UINT64_MAX : 0x83ffffff000003ff);
        struct exidx_code code;
        struct exidx_frame frame;
        if (exidx_find(&memory.view, BASE, sizeof noise, BASE + round, &code) == EXIDX_FOUND &&
            exidx_decode(&code, &frame) == EXIDX_FOUND)
            ck_assert_uint_lt(frame.base, ARM_PC);
        struct lookahead ahead = arm_look_ahead(BASE, round % 4 < 2, read_bytes, &memory);
        ck_assert(ahead.kind == AHEAD_UNKNOWN || ahead.address - BASE < sizeof noise);
    }
}
