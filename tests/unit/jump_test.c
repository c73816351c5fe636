/* Where jumps and returns lead. Each instruction is at BASE, with the stack pointer at STACK, and
 * each word of memory holds its own address plus CONTENTS. */
#include "arch/arch.h"
#include "base/bytes.h"
#include "tests/unit/unit.h"

enum {
    BASE = 0x10000,
    STACK = 0x8000,
    CONTENTS = 0x100000,
    UNMAPPED = 0x40,
    SKIPPED = 1, /* In place of a target. */
    UNKNOWN,
    X86_ZERO = 1 << 6,
    X86_SIGN = 1 << 7,
    ARM_ZERO = 1 << 30,
    IT_NOT_EQUAL = 0x1800,
};

#define CODE(arch, is_thumb, text) &arch, is_thumb, text, sizeof(text) - 1
#define X64(text) CODE(arch_x86_64, false, text)
#define I386(text) CODE(arch_i386, false, text)
#define A64(text) CODE(arch_aarch64, false, text)
#define A32(text) CODE(arch_arm, false, text)
#define THUMB(text) CODE(arch_arm, true, text)
#define AT(...) { __VA_ARGS__, .input = NULL }
#define RETPOLINE "\xe8\x07\0\0\0\xf3\x90\x0f\xae\xe8\xeb\xf9"

static const struct jump {
    const struct arch *arch;
    bool is_thumb;
    const char *bytes;
    size_t size;
    const char *input;
    uint64_t input_value;
    uint64_t target; /* With its Thumb bit. */
    int popped;
    bool is_return;
} jumps[] = {
    { X64("\xc3"), NULL, 0, STACK + CONTENTS, 8, true },
    { X64("\xf3\xc3"), NULL, 0, STACK + CONTENTS, 8, true },
    { X64("\xc3"), "rsp", UNMAPPED, UNKNOWN, 0, true },
    { X64("\xcb"), NULL, 0, UNKNOWN, 0, true }, /* lret */
    { X64("\xe9\xf0\xff\xff\xff"), NULL, 0, BASE - 11, 0, false },
    { X64("\x74\x10"), "eflags", X86_ZERO, BASE + 18, 0, false },
    { X64("\x75\x10"), "eflags", X86_ZERO, SKIPPED, 0, false },
    { X64("\x0f\x8c\x10\0\0\0"), "eflags", X86_SIGN, BASE + 22, 0, false }, /* jl */
    { X64("\x0f\x8f\x10\0\0\0"), "eflags", X86_SIGN, SKIPPED, 0, false },   /* jg */
    { X64("\xe3\x10"), "rcx", 1ULL << 32, SKIPPED, 0, false },              /* jrcxz */
    { X64("\x67\xe3\x10"), "rcx", 1ULL << 32, BASE + 19, 0, false },        /* jecxz */
    { X64("\xe2\x10"), "rcx", 1, SKIPPED, 0, false },                       /* loop */
    { X64("\x3e\x41\xff\xe3"), "r11", 0x5000, 0x5000, 0, false },           /* notrack jmp *%r11 */
    { X64("\xff\x25\x02\0\0\0"), NULL, 0, BASE + 8 + CONTENTS, 0, false },
    { X64("\xff\x64\xf4\xf8"), "rsi", 3, STACK + 16 + CONTENTS, 0, false }, /* *-8(%rsp,%rsi,8) */
    { X64("\x64\xff\x60\x08"), "fs_base", 0x5000, 0x5008 + CONTENTS, 0, false },
    { X64(RETPOLINE "\x48\x89\x04\x24\xc3"), "rax", 0x5000, 0x5000, 0, false },
    { X64(RETPOLINE "\x48\x8d\x64\x24\x08\xc3"), NULL, 0, STACK + CONTENTS, 8, true },
    { X64("\xe8\x10\0\0\0"), NULL, 0, UNKNOWN, 0, false }, /* call */
    { I386("\xc2\x0c\0"), NULL, 0, STACK + CONTENTS, 16, true },
    { I386("\xff\x63\xf0"), "ebx", 0x5000, 0x4ff0 + CONTENTS, 0, false },
    { I386("\xe9\0\0\xfe\xff"), NULL, 0, 0xffff0005, 0, false },
    { I386("\x74\x10"), "eflags", X86_ZERO, BASE + 18, 0, false },
    { I386(RETPOLINE "\x89\x0c\x24\xc3"), "ecx", 0x5000, 0x5000, 0, false },
    { A64("\xc0\x03\x5f\xd6"), "x30", 0x5000, 0x5000, 0, true },
    { A64("\x60\x00\x5f\xd6"), "x3", 0x5000, 0x5000, 0, true },         /* ret x3 */
    { A64("\xff\x0b\x5f\xd6"), "x30", 0x5000, 0x5000, 0, true },        /* retaa */
    { A64("\x20\x02\x1f\xd6"), "x17", 0x5000, 0x5000, 0, false },       /* br */
    { A64("\x22\x08\x1f\xd7"), "x1", 0x5000, 0x5000, 0, false },        /* braa */
    { A64("\x81\x00\x00\x54"), "cpsr", ARM_ZERO, SKIPPED, 0, false },   /* b.ne */
    { A64("\x81\x00\x00\x34"), "x1", 1ULL << 32, BASE + 16, 0, false }, /* cbz w1 */
    { A64("\x20\x00\x3f\xd6"), NULL, 0, UNKNOWN, 0, false },            /* blr */
    { A32("\x1e\xff\x2f\xe1"), "lr", 0x5001, 0x5001, 0, true },
    { A32("\x1e\xff\x2f\x01"), "lr", 0x5000, SKIPPED, 0, true },         /* bxeq lr */
    { A32("\x10\x80\xbd\xe8"), NULL, 0, STACK + 4 + CONTENTS, 8, true }, /* pop {r4, pc} */
    { A32("\x04\xf0\x9d\xe4"), NULL, 0, STACK + CONTENTS, 4, true },     /* pop {pc} */
    { A32("\x0e\xf0\xa0\xe1"), "lr", 0x5000, 0x5000, 0, true },          /* mov pc, lr */
    { A32("\x00\xa8\x1b\xe9"), "r11", STACK + 8, STACK + 4 + CONTENTS, CONTENTS, true }, /* ldmdb */
    { A32("\x08\xf0\xb1\xe5"), "r1", 0x5000, 0x5008 + CONTENTS, 0, false }, /* ldr pc, [r1, #8]! */
    { A32("\x02\xf1\x91\xe7"), "r2", 0x1000, 0x4000 + CONTENTS, 0, false }, /* [r1, r2, lsl #2] */
    { A32("\x04\xf0\x1f\xe5"), NULL, 0, BASE + 4 + CONTENTS, 0, false },    /* [pc, #-4] */
    { A32("\x1f\xf0\x41\xe2"), "r1", 0x501f, 0x5000, 0, false },            /* sub pc, r1, #31 */
    { A32("\x31\xff\x2f\xe1"), NULL, 0, UNKNOWN, 0, false },                /* blx */
    { THUMB("\x70\x47"), "lr", 0x5000, 0x5000, 0, true },
    { THUMB("\x70\x47"), "cpsr", IT_NOT_EQUAL | ARM_ZERO, SKIPPED, 0, true },
    { THUMB("\x10\xbd"), NULL, 0, STACK + 4 + CONTENTS, 8, true },            /* pop {r4, pc} */
    { THUMB("\xbd\xe8\x10\x81"), NULL, 0, STACK + 8 + CONTENTS, 12, true },   /* pop {r4, r8, pc} */
    { THUMB("\x5d\xf8\x04\xfb"), NULL, 0, STACK + CONTENTS, 4, true },        /* ldr pc, [sp], #4 */
    { THUMB("\x8f\x46"), "r1", 0x5000, 0x5001, 0, false },                    /* mov pc, r1 */
    { THUMB("\xd1\xf8\x08\xf0"), "r1", 0x5000, 0x5008 + CONTENTS, 0, false }, /* ldr pc, [r1, #8] */
    { THUMB("\x00\xf0\x06\xb8"), "cpsr", IT_NOT_EQUAL, BASE + 17, 0, false }, /* b.w */
    { THUMB("\x32\xbb"), NULL, 0, SKIPPED, 0, false },                        /* cbnz r2 */
};

static size_t read_memory(void *arch, uint64_t address, void *bytes, size_t size)
{
    size_t word = ((const struct arch *)arch)->address_size;
    for (size_t at = 0; at < size; at += word)
        store_le((uint8_t *)bytes + at, word, address + at + CONTENTS);
    return address == UNMAPPED ? 0 : size;
}

static bool fetch_zeros(struct regfile *file, unsigned regset, uint8_t *image)
{
    memset(image, 0, file->layout->regsets[regset].size);
    return true;
}

static struct code code_of(const struct jump *jump)
{
    return (struct code){ BASE, (const uint8_t *)jump->bytes, jump->size,
                          arch_trap_for(jump->arch, jump->is_thumb) };
}

TEST_EACH(jump, leads, COUNT_OF(jumps))
{
    const struct jump *jump = &jumps[_i];
    const struct arch *arch = jump->arch;
    struct code code = code_of(jump);
    CLEANUP(regfile_free)
    struct regfile file = { .layout = reg_layout_get(arch, &(struct cpu){ 0 }),
                            .fetch = fetch_zeros };
    ck_assert(regfile_set(&file, file.layout->sp, STACK));
    ck_assert(!jump->input ||
              regfile_set(&file, reg_by_name(file.layout, jump->input), jump->input_value));
    ck_assert(arch->measure(&code).is_return == jump->is_return);

    enum jump_outcome outcome = arch->make_jump(&code, &file, read_memory, (void *)arch);
    ck_assert_int_eq(outcome, jump->target == SKIPPED   ? JUMP_SKIPPED
                              : jump->target == UNKNOWN ? JUMP_UNKNOWN
                                                        : JUMP_MADE);
    if (outcome != JUMP_MADE)
        return;
    uint64_t pc, sp;
    ck_assert(regfile_get(&file, file.layout->pc, &pc) && regfile_get(&file, file.layout->sp, &sp));
    ck_assert_uint_eq(pc + (arch->trap_at_pc && arch->trap_at_pc(&file) != arch->traps),
                      jump->target);
    ck_assert_uint_eq(sp, STACK + (uint64_t)jump->popped);
}

/* Data must not be taken for a way out, nor the cases of a switch for data. */
static const struct {
    struct jump code;
    uint64_t address;
    unsigned size, entry_size;
} data[] = {
    { AT(X64("\xff\x24\xc5\0\x50\0\0")), 0x5000, 0, 0 },                /* jmp *0x5000(,%rax,8) */
    { AT(A64("\x62\0\0\x10\x41\x88\x21\x8b\x20\0\x1f\xd6")), 0, 0, 0 }, /* adr; add; br */
    { AT(A64("\x62\0\0\x10\x41\x88\x21\x8b\x21\0\x40\xf9")), BASE + 12, 0, 0 }, /* adr; add; ldr */
    { AT(THUMB("\x02\x2b\x0a\xd8\xdf\xe8\x03\xf0")), BASE + 8, 4, 1 },          /* cmp; bhi; tbb */
    { AT(THUMB("\x02\x2a\x0a\xd8\xdf\xe8\x03\xf0")), 0, 0, 0 }, /* Of another register. */
    { AT(THUMB("\xb9\xf1\x03\x0f\0\xf2\x0a\x80\xdf\xe8\x19\xf0")), BASE + 12, 8, 2 }, /* tbh */
    { AT(THUMB("\x02\x2b\x0a\xd8\xdf\xe8")), 0, 0, 0 },   /* Cut short. */
    { AT(THUMB("\x0f\xf2\x98\x73")), BASE + 1948, 0, 0 }, /* addw r3, pc */
    { AT(THUMB("\xaf\xf2\x08\x03")), BASE - 4, 0, 0 },    /* subw r3, pc */
    { AT(THUMB("\xdf\xe9\x04\x23")), BASE + 20, 8, 0 },   /* ldrd */
};

TEST_EACH(jump, data_among_code, COUNT_OF(data))
{
    struct code code = code_of(&data[_i].code);
    struct instruction_shape shape = data[_i].code.arch->measure(&code);
    ck_assert_uint_eq(shape.data_address, data[_i].address);
    ck_assert_uint_eq(shape.data_size, data[_i].size);
    ck_assert_uint_eq(shape.entry_size, data[_i].entry_size);
}
