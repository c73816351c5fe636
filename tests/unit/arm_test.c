/* The ARM instruction sets. Each instruction is at BASE. */
#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "arch/arm/arm.h"
#include "arch/arm/flow.h"
#include "tests/unit/unit.h"

enum {
    BASE = 0x10000,
    DETOUR = 0x20000,
    A64 = 0, /* In place of a trap kind. */
    Z_FLAG = 1 << 30,
};

static const struct arch *arch_of(unsigned set)
{
    return set == A64 ? &arch_aarch64 : &arch_arm;
}

static struct code code_of(unsigned set, const void *bytes, size_t size)
{
    return (struct code){ BASE, bytes, size, arch_trap(arch_of(set), set) };
}

static struct regfile blank_registers(const struct arch *arch, struct cpu cpu)
{
    static const uint8_t zeros[16384];
    struct regfile file = { .layout = reg_layout_get(arch, &cpu) };
    for (unsigned i = 0; i < file.layout->regset_count; i++)
        regfile_supply(&file, file.layout->regsets[i].note, zeros, sizeof zeros);
    return file;
}

static uint64_t get(struct regfile *file, const char *name)
{
    uint64_t value;
    ck_assert(regfile_get(file, reg_by_name(file->layout, name), &value));
    return value;
}

static void set(struct regfile *file, const char *name, uint64_t value)
{
    ck_assert(regfile_set(file, reg_by_name(file->layout, name), value));
}

#define WIDE(first, second) ((uint32_t)(second) << 16 | (first))

static const struct {
    unsigned set;
    uint32_t bits;
    const char *input;
    uint64_t input_value;
    uint64_t pc;
    const char *output;
    uint64_t output_value;
} emulated[] = {
    { A64, 0x17fffffe, NULL, 0, BASE - 8, "x30", 0 },                     /* b .-8 */
    { A64, 0x94000010, NULL, 0, BASE + 64, "x30", BASE + 4 },             /* bl .+64 */
    { A64, 0xd63f03c0, "x30", 0x5000, 0x5000, "x30", BASE + 4 },          /* blr x30 */
    { A64, 0x54000080, "cpsr", Z_FLAG, BASE + 16, "cpsr", Z_FLAG },       /* b.eq .+16 */
    { A64, 0x54000080, "cpsr", 1 << 10, BASE + 4, "cpsr", 0 },            /* The same, after br. */
    { A64, 0x34000081, "x1", 1UL << 32, BASE + 16, "x30", 0 },            /* cbz w1, .+16 */
    { A64, 0xb4000081, "x1", 1UL << 32, BASE + 4, "x30", 0 },             /* cbz x1, .+16 */
    { A64, 0xb70fffe2, "x2", 1UL << 33, BASE - 4, "x30", 0 },             /* tbnz x2, #33, .-4 */
    { A64, 0x70ffffe3, NULL, 0, BASE + 4, "x3", BASE - 1 },               /* adr x3, .-1 */
    { A64, 0xf0ffffe3, NULL, 0, BASE + 4, "x3", BASE - 4096 },            /* adrp x3, .-4096 */
    { TRAP_A32, 0xebfffffc, NULL, 0, BASE - 8, "lr", BASE + 4 },          /* bl .-8 */
    { TRAP_A32, 0x0a000002, NULL, 0, BASE + 4, "lr", 0 },                 /* beq .+16 */
    { TRAP_A32, 0xfb000002, NULL, 0, BASE + 18, "cpsr", ARM_CPSR_THUMB }, /* blx .+18 */
    { TRAP_A32, 0xe12fff3e, "lr", 0x5001, 0x5000, "lr", BASE + 4 },       /* blx lr */
    { TRAP_A32, 0xe08f3002, "r2", 100, BASE + 4, "r3", BASE + 108 },      /* add r3, pc, r2 */
    { TRAP_A32, 0xe24f0b01, NULL, 0, BASE + 4, "r0", BASE - 1016 },       /* sub r0, pc, #1024 */
    { TRAP_THUMB, 0xe7fc, NULL, 0, BASE - 4, "lr", 0 },                   /* b .-4 */
    { TRAP_THUMB, 0xd106, NULL, 0, BASE + 16, "lr", 0 },                  /* bne .+16 */
    { TRAP_THUMB, 0xb332, NULL, 0, BASE + 80, "lr", 0 },                  /* cbz r2, .+80 */
    { TRAP_THUMB, 0xbb32, NULL, 0, BASE + 2, "lr", 0 },                   /* cbnz r2, .+80 */
    { TRAP_THUMB, 0x447b, "r3", 100, BASE + 2, "r3", BASE + 104 },        /* add r3, pc */
    { TRAP_THUMB, 0x4798, "r3", 0x5000, 0x5000, "lr", BASE + 3 },         /* blx r3 */
    { TRAP_THUMB, 0xbf19, NULL, 0, BASE + 2, "cpsr", 0x02001820 },        /* ittee ne */
    { TRAP_THUMB, WIDE(0xf7ff, 0xfffa), NULL, 0, BASE - 8, "lr", BASE + 5 }, /* bl .-8 */
    { TRAP_THUMB, WIDE(0xf000, 0xe81e), NULL, 0, BASE + 64, "cpsr", 0 },     /* blx .+64 */
    { TRAP_THUMB, WIDE(0xf47f, 0xa800), NULL, 0, BASE - 4092, "lr", 0 },     /* bne.w .-4092 */
};

TEST_EACH(arm, emulates_what_depends_on_its_address, COUNT_OF(emulated))
{
    const struct arch *arch = arch_of(emulated[_i].set);
    struct code code = code_of(emulated[_i].set, &emulated[_i].bits, 4);
    struct regfile file = blank_registers(arch, (struct cpu){ 0 });
    set(&file, "cpsr", emulated[_i].set == TRAP_THUMB ? ARM_CPSR_THUMB : 0);
    if (emulated[_i].input)
        set(&file, emulated[_i].input, emulated[_i].input_value);

    struct detour_code detour;
    struct emulated_access access;
    ck_assert(!arch->relocate(&code, DETOUR, &detour));
    ck_assert(arch->emulate(&code, &file, &access));
    ck_assert_uint_eq(access.size, 0);
    ck_assert_uint_eq(get(&file, "pc"), emulated[_i].pc);
    ck_assert_uint_eq(get(&file, emulated[_i].output), emulated[_i].output_value);
    regfile_free(&file);
}

static const struct {
    unsigned set;
    uint32_t bits;
    const char *into;
    uint64_t address;
    unsigned size;
} literals[] = {
    { A64, 0x58000085, "x5", BASE + 16, 8 },
    { A64, 0x18ffffe5, "x5", BASE - 4, 4 },
    { TRAP_A32, 0xe51f2010, "r2", BASE - 8, 4 },
    { TRAP_THUMB, 0x4b05, "r3", BASE + 24, 4 },
    { TRAP_THUMB, WIDE(0xf8df, 0xc100), "r12", BASE + 260, 4 },
};

TEST_EACH(arm, leaves_a_literal_load_to_the_caller, COUNT_OF(literals))
{
    const struct arch *arch = arch_of(literals[_i].set);
    struct code code = code_of(literals[_i].set, &literals[_i].bits, 4);
    struct regfile file = blank_registers(arch, (struct cpu){ 0 });
    struct emulated_access access;
    ck_assert(arch->emulate(&code, &file, &access));
    ck_assert_str_eq(access.load_into->name, literals[_i].into);
    ck_assert_uint_eq(access.address, literals[_i].address);
    ck_assert_uint_eq(access.size, literals[_i].size);
    regfile_free(&file);
}

static const struct {
    unsigned set;
    uint32_t bits;
    uint32_t detour[3]; /* All 0 if it must run in place. */
} relocated[] = {
    { A64, 0xa9bf7bfd, { 0xa9bf7bfd, 0x17ffc000 } },                    /* stp x29, x30, ... */
    { A64, 0xd503233f, { 0xd503233f, 0x17ffc000 } },                    /* paciasp */
    { A64, 0x885f7c01, { 0 } },                                         /* ldxr */
    { A64, 0x5c000080, { 0 } },                                         /* ldr d0, .+16 */
    { A64, 0xd4000001, { 0 } },                                         /* svc */
    { A64, 0xd73f0822, { 0 } },                                         /* blraa x1, x2 */
    { TRAP_A32, 0xe92d4800, { 0xe92d4800, 0xe51ff004, BASE + 4 } },     /* push {fp, lr} */
    { TRAP_A32, 0xe92d8000, { 0 } },                                    /* push {pc} */
    { TRAP_A32, 0xe79f3002, { 0 } },                                    /* ldr r3, [pc, r2] */
    { TRAP_A32, 0xe1a0e00f, { 0 } },                                    /* mov lr, pc */
    { TRAP_A32, 0xed9f0b02, { 0 } },                                    /* vldr d0, [pc, #8] */
    { TRAP_THUMB, 0xb580, { WIDE(0xb580, 0xf8df), 0xf004, BASE + 3 } }, /* push {r7, lr} */
    { TRAP_THUMB, 0x4ff0e92d, { 0x4ff0e92d, 0xf000f8df, BASE + 5 } },   /* push.w */
    { TRAP_THUMB, 0x467b, { 0 } },                                      /* mov r3, pc */
    { TRAP_THUMB, WIDE(0xe8df, 0xf000), { 0 } },                        /* tbb [pc, r0] */
    { TRAP_THUMB, WIDE(0xe850, 0x3f00), { 0 } },                        /* ldrex */
    { TRAP_THUMB, WIDE(0xed9f, 0x0b02), { 0 } },                        /* vldr d0, [pc, #8] */
};

TEST_EACH(arm, relocates_only_what_can_run_anywhere, COUNT_OF(relocated))
{
    const struct arch *arch = arch_of(relocated[_i].set);
    struct code code = code_of(relocated[_i].set, &relocated[_i].bits, 4);
    struct detour_code detour = { 0 };
    ck_assert_int_eq(arch->relocate(&code, DETOUR, &detour), relocated[_i].detour[0] != 0);
    ck_assert_mem_eq(detour.bytes, relocated[_i].detour, sizeof relocated[_i].detour);

    struct regfile file = blank_registers(arch, (struct cpu){ 0 });
    ck_assert(!arch->emulate(&code, &file, &(struct emulated_access){ 0 }));
    ck_assert_uint_eq(file.dirty, 0);
    regfile_free(&file);
}

static const struct {
    unsigned set;
    uint32_t bits;
} movable[] = {
    { A64, 0xd503245f }, /* bti c */
    { A64, 0xd50320ff }, /* xpaclri */
    { A64, 0xd65f0bff }, /* retaa */
    { A64, 0xd61f0200 }, /* br x16 */
    { A64, 0xd53bd040 }, /* mrs x0, tpidr_el0 */
    { A64, 0xd5033bbf }, /* dmb ish */
    { A64, 0xd50b7420 }, /* dc zva, x0 */
    { A64, 0x910003fd }, /* mov x29, sp */
    { A64, 0x52800020 }, /* mov w0, #1 */
    { A64, 0x93c20c20 }, /* extr x0, x1, x2, #3 */
    { A64, 0x9a820020 }, /* csel x0, x1, x2, eq */
    { A64, 0xdac10020 }, /* pacia x0, x1 */
    { A64, 0x9b027c20 }, /* mul x0, x1, x2 */
    { A64, 0x88dffc20 }, /* ldar w0, [x1] */
    { A64, 0xb8e00020 }, /* ldaddal w0, w0, [x1] */
    { A64, 0x4c407000 }, /* ld1 {v0.16b}, [x0] */
    { A64, 0x1e622820 }, /* fadd d0, d1, d2 */
    { A64, 0x2518e3e0 }, /* ptrue p0.b */
    { TRAP_A32, 0xe1020051 },             /* qadd r0, r1, r2 */
    { TRAP_THUMB, 0xba08 },               /* rev r0, r1 */
    { TRAP_THUMB, WIDE(0xf3bf, 0x8f5b) }, /* dmb ish */
}, immovable[] = {
    { A64, 0x74020081 }, /* cbgt w1, w2, .+16 */
    { A64, 0x74c28081 }, /* cbbeq w1, w2, .+16 */
    { A64, 0x74e2c081 }, /* cbhne w1, w2, .+16 */
    { A64, 0xf5c28081 }, /* cbeq x1, #5, .+16 */
    { A64, 0x54000090 }, /* bc.eq .+16 */
    { A64, 0xd50324ff }, /* pacm */
    { A64, 0xdac1a7fe }, /* pacibsppc */
    { A64, 0xdac183fe }, /* pacnbiasppc */
    { A64, 0xf3a0003f }, /* autibsppc .-4 */
    { A64, 0x5500003f }, /* retaasppc .-4 */
    { A64, 0x19010440 }, /* cpyfp [x0]!, [x1]!, x2! */
    { A64, 0x1d410440 }, /* cpym [x0]!, [x1]!, x2! */
    { A64, 0x19c28420 }, /* sete [x0]!, x1!, x2 */
    { A64, 0xd50b7700 }, /* gcspushm x0 */
    { A64, 0xd52b7720 }, /* gcspopm x0 */
    { A64, 0xd91f0c20 }, /* gcsstr x0, [x1] */
    { A64, 0x0420bc20 }, /* movprfx z0, z1 */
    { A64, 0xd5032fff }, /* hint #127 */
    { A64, 0x02000000 }, /* Gaps. */
    { A64, 0x06000000 },
    { A64, 0x56000000 },
    { A64, 0x76000000 },
    { TRAP_A32, 0xe160006e },             /* eret */
    { TRAP_A32, 0xe1000070 },             /* hlt */
    { TRAP_A32, 0xe08ff100 },             /* add pc, pc, r0, lsl #2 */
    { TRAP_THUMB, 0xba80 },               /* hlt */
    { TRAP_THUMB, 0xb800 },               /* A gap. */
    { TRAP_THUMB, WIDE(0xf3af, 0x800d) }, /* A hint that only the M profile defines. */
    { TRAP_THUMB, WIDE(0xf00f, 0xc007) }, /* le, of the M profile */
};

static bool can_move(unsigned set, uint32_t bits)
{
    struct code code = code_of(set, &bits, sizeof bits);
    return arch_of(set)->relocate(&code, DETOUR, &(struct detour_code){ 0 });
}

TEST_EACH(arm, moves_each_known_class, COUNT_OF(movable))
{
    ck_assert(can_move(movable[_i].set, movable[_i].bits));
}

TEST_EACH(arm, moves_nothing_unknown_or_bound_to_its_place, COUNT_OF(immovable))
{
    ck_assert(!can_move(immovable[_i].set, immovable[_i].bits));
}

TEST(arm, nothing_takes_a_detour_after_pacm)
{
    struct regfile file = blank_registers(&arch_aarch64, (struct cpu){ 0 });
    ck_assert(!arch_aarch64.is_predicated(&file));
    store_le(regfile_image(&file, REGSET_GENERAL) + AARCH64_CPSR * sizeof(uint64_t), 8, 1UL << 35);
    ck_assert(arch_aarch64.is_predicated(&file));
    regfile_free(&file);
}

static const struct {
    unsigned set;
    uint32_t bits;
    struct instruction_shape shape;
} shapes[] = {
    { A64, 0x74020081, { 4, .jump_target = BASE + 16 } },                       /* cbgt */
    { A64, 0xf5c2bfe1, { 4, .jump_target = BASE - 4 } },                        /* cbeq x1, #5 */
    { A64, 0x14000004, { 4, .jump_target = BASE + 16, .ends_path = true } },    /* b */
    { A64, 0x94000004, { 4, .call_target = BASE + 16 } },                       /* bl */
    { A64, 0x5500003f, { 4, .ends_path = true } },                              /* retaasppc */
    { A64, 0xd61f0200, { 4, .ends_path = true, .is_computed_jump = true } },    /* br */
    { A64, 0x9c000080, { 4, .data_address = BASE + 16, .data_size = 16 } },     /* ldr q0 */
    { TRAP_A32, 0x012fff1e, { .size = 4 } },                                    /* bxeq lr */
    { TRAP_A32, 0x979ff100, { 4, .is_computed_jump = true } },                  /* ldrls pc */
    { TRAP_A32, 0xed9f0b02, { 4, .data_address = BASE + 16, .data_size = 8 } }, /* vldr d0 */
    { TRAP_THUMB, 0x4770, { 2, .ends_path = true } },                           /* bx lr */
    { TRAP_THUMB, 0xbf04, { 2, .predicates = 2 } },                             /* itt eq */
    { TRAP_THUMB, 0x4b05, { 2, .data_address = BASE + 24, .data_size = 4 } },   /* ldr r3 */
    { TRAP_THUMB, WIDE(0xe8df, 0xf000), { 4, .ends_path = true, .is_computed_jump = true } },
};

TEST_EACH(arm, measures_what_may_run_next, COUNT_OF(shapes))
{
    struct code code = code_of(shapes[_i].set, &shapes[_i].bits, 4);
    struct instruction_shape found = arch_of(shapes[_i].set)->measure(&code);
    const struct instruction_shape *expected = &shapes[_i].shape;
    ck_assert_uint_eq(found.size, expected->size);
    ck_assert_uint_eq(found.jump_target, expected->jump_target);
    ck_assert_uint_eq(found.call_target, expected->call_target);
    ck_assert_uint_eq(found.ends_path, expected->ends_path);
    ck_assert_uint_eq(found.is_computed_jump, expected->is_computed_jump);
    ck_assert_uint_eq(found.predicates, expected->predicates);
    ck_assert_uint_eq(found.data_address, expected->data_address);
    ck_assert_uint_eq(found.data_size, expected->data_size);
}

TEST(arm, a_detour_must_be_within_reach_on_aarch64)
{
    uint32_t nop = 0xd503201f;
    struct code code = code_of(A64, &nop, 4);
    struct detour_code detour;
    ck_assert(arch_aarch64.relocate(&code, BASE + (1 << 27), &detour));
    ck_assert(!arch_aarch64.relocate(&code, BASE + (1 << 27) + 4, &detour));
}

TEST(arm, nothing_is_emulated_inside_an_it_block)
{
    uint16_t branch = 0xe7fc;
    struct code code = code_of(TRAP_THUMB, &branch, 2);
    struct regfile file = blank_registers(&arch_arm, (struct cpu){ 0 });
    set(&file, "cpsr", ARM_CPSR_THUMB | 0x1800);
    ck_assert(arch_arm.is_predicated(&file));
    ck_assert(!arch_arm.emulate(&code, &file, &(struct emulated_access){ 0 }));
    regfile_free(&file);
}

TEST(arm, a_thumb_trap_is_as_wide_as_its_instruction)
{
    uint32_t narrow = 0xb580, wide = 0x4ff0e92d;
    struct code code = code_of(TRAP_THUMB_WIDE, &narrow, 4);
    ck_assert_uint_eq(arch_arm.fit_trap(&code)->kind, TRAP_THUMB);
    code = code_of(TRAP_THUMB, &wide, 4);
    ck_assert_uint_eq(arch_arm.fit_trap(&code)->kind, TRAP_THUMB_WIDE);
}

static const struct {
    unsigned set;
    uint32_t words[6];
    uint64_t exits[2];
} sequences[] = {
    /* ldaxr; cmp; b.ne past the retry; stlxr; cbnz */
    { A64,
      { 0x885ffc01, 0x6b02003f, 0x54000061, 0x8804fc03, 0x35ffff84 },
      { BASE + 16, BASE + 20 } },
    /* ldaxr; cbne w1, w2 past the retry; stlxr; cbnz */
    { A64, { 0x885ffc01, 0x74e20061, 0x8804fc03, 0x35ffffa4 }, { BASE + 12, BASE + 16 } },
    { A64, { 0x885ffc01, 0x76000000, 0x8804fc03 }, { 0 } }, /* An unknown one may branch. */
    { A64, { 0x885ffc01, 0x94000010, 0x8804fc03 }, { 0 } }, /* A call breaks it anyway. */
    { A64, { 0x48207c82, 0x8804fc03 }, { 0 } },             /* casp needs no pair. */
    { TRAP_A32, { 0xe1903f9f, 0xe2833001, 0xe1802f93 }, { BASE + 12 } },
    /* ldrex; cmp; itt eq; strexeq; cmpeq */
    { TRAP_THUMB, { 0x3f00e850, WIDE(0x428b, 0xbf04), 0x2400e840, 0x2c00 }, { BASE + 14 } },
};

TEST_EACH(arm, finds_the_exits_of_an_exclusive_sequence, COUNT_OF(sequences))
{
    struct code code = code_of(sequences[_i].set, sequences[_i].words, sizeof sequences[_i].words);
    uint64_t exits[ATOMIC_SEQUENCE_MAX_EXITS] = { 0 };
    size_t count = arch_of(sequences[_i].set)->atomic_sequence_exits(&code, exits);
    ck_assert_uint_eq(count, (sequences[_i].exits[0] != 0) + (sequences[_i].exits[1] != 0));
    ck_assert_mem_eq(exits, sequences[_i].exits, sizeof sequences[_i].exits);
}

TEST(arm, conditions_agree_with_comparisons)
{
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        int32_t a = (int32_t)(unit_random(&seed) << 29), b = (int32_t)(unit_random(&seed) << 29);
        int32_t difference;
        bool overflow = __builtin_sub_overflow(a, b, &difference);
        uint32_t ua = (uint32_t)a, ub = (uint32_t)b;
        uint64_t status =
            (uint64_t)((difference < 0) << 3 | (a == b) << 2 | (ua >= ub) << 1 | overflow) << 28;
        const bool expected[] = { a == b,
                                  a != b,
                                  ua >= ub,
                                  ua < ub,
                                  difference<0, difference >= 0, overflow, !overflow, ua> ub,
                                  ua <= ub,
                                  a >= b,
                                  a<b, a> b,
                                  a <= b,
                                  true };
        for (unsigned condition = 0; condition < COUNT_OF(expected); condition++)
            ck_assert_int_eq(condition_holds(condition, status), expected[condition]);
    }
}

TEST(arm, sve_state_is_made_only_for_a_value_that_needs_it)
{
    struct regfile file = blank_registers(&arch_aarch64, (struct cpu){ .sve_size = 64 });
    const struct reg *z31 = reg_by_name(file.layout, "z31");
    struct sve_header *header = (struct sve_header *)file.images[z31->regset];
    header->vector_size = 64;
    set(&file, "z1", 11);
    set(&file, "fpcr", 22);
    ck_assert_uint_eq(header->flags, 0);
    ck_assert_uint_eq(load_le((uint8_t *)(header + 1) + FPSIMD_STATUS_OFFSET + 4, 4), 22);

    uint8_t value[64] = { [63] = 33 };
    ck_assert(regfile_write(&file, z31, value));
    ck_assert_uint_eq(header->flags, 1);
    ck_assert_uint_eq(((uint8_t *)(header + 1))[32 * 64 - 1], 33);
    ck_assert_uint_eq(get(&file, "z1"), 11);
    ck_assert_uint_eq(get(&file, "fpcr"), 22);
    ck_assert_uint_eq(get(&file, "vg"), 8);
    regfile_free(&file);
}

TEST(arm, a_signature_is_stripped_by_the_kernels_mask)
{
    struct cpu cpu = { .has_pointer_authentication = true };
    struct regfile file = { .layout = reg_layout_get(&arch_aarch64, &cpu) };
    uint64_t masks[] = { 0, 0x007f000000000000 }, address = 0x0023aaaa00001234;
    ck_assert_uint_eq(arch_aarch64.strip_return_address(&file, address), address);
    ck_assert(regfile_supply(&file, NT_ARM_PAC_MASK, masks, sizeof masks));
    ck_assert_uint_eq(arch_aarch64.strip_return_address(&file, address), 0xaaaa00001234);
    regfile_free(&file);
}

TEST(arm, aarch64_loads_stores_and_sums_name_their_memory)
{
    static const struct {
        uint32_t bits;
        int base, offset;
        unsigned stored;
    } cases[] = {
        { 0xb9000fe0, 31, 12, 4 },            /* str w0, [sp, #12] */
        { 0x381ff3a1, 29, -1, 1 },            /* sturb w1, [x29, #-1] */
        { 0x3d8007e0, 31, 16, 16 },           /* str q0, [sp, #16] */
        { 0xf81f0fe0, 31, -16, 8 },           /* str x0, [sp, #-16]! */
        { 0xf84107e0, 31, 0, 0 },             /* ldr x0, [sp], #16 */
        { 0xb9800fe0, 31, 12, 0 },            /* ldrsw x0, [sp, #12] */
        { 0xa9be7bfd, 31, -32, 16 },          /* stp x29, x30, [sp, #-32]! */
        { 0x2d0107e0, 31, 8, 8 },             /* stp s0, s1, [sp, #8] */
        { 0xa8c27bfd, 31, 0, 0 },             /* ldp x29, x30, [sp], #32 */
        { 0xd10013a0, 29, -4, 0 },            /* sub x0, x29, #4 */
        { 0xf8226820, NO_DWARF_NUMBER, 0, 0 } /* str x0, [x1, x2] */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct code code = { .bytes = (const uint8_t *)&cases[i].bits, .size = sizeof(uint32_t) };
        struct memory_operand operand = arch_aarch64.memory_operand(&code);
        ck_assert_int_eq(operand.base, cases[i].base);
        ck_assert_int_eq(operand.offset, cases[i].offset);
        ck_assert_uint_eq(operand.stored, cases[i].stored);
    }
}

TEST(arm, aarch64_code_does_not_run_on_after_a_return_or_a_computed_jump)
{
    static const uint32_t returns[] = { 0xd65f03c0, 0xd65f0bff, 0x5500001f }, jump = 0xd61f0220;
    struct code code = { .bytes = (const uint8_t *)&jump, .size = sizeof jump };
    ck_assert_int_eq(arch_aarch64.frame_effect(&code).kind, EFFECT_COMPUTED_JUMP);
    for (size_t i = 0; i < COUNT_OF(returns); i++) {
        code.bytes = (const uint8_t *)&returns[i];
        ck_assert_int_eq(arch_aarch64.frame_effect(&code).kind, EFFECT_RETURN);
    }
}
