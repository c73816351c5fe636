#include <sys/mman.h>

#include "arch/x86/instruction.h"
#include "tests/unit/unit.h"

struct bytes {
    const char *data;
    size_t size;
};

#define BYTES(text) { text, sizeof(text) - 1 }

static struct code code_at(uint64_t address, struct bytes bytes)
{
    return (struct code){ .address = address, (const uint8_t *)bytes.data, bytes.size };
}

TEST(x86_instruction, system_calls)
{
    const struct bytes samples[] = { BYTES("\x0f\x05"), BYTES("\x0f\x34"), BYTES("\xcd\x80"),
                                     BYTES("\x0f"),     BYTES("\xcd\x03"), BYTES("") };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct code code = code_at(0, samples[i]);
        ck_assert(x86_is_syscall(&code) == (i < 3));
    }
}

/* Each starts at 0x1000 with the stack pointer at 0x8000, and rcx = 0x11, r9 = 0x99, rdx = -1. */
static const struct {
    const struct arch *arch;
    struct bytes code;
    uint64_t pc;     /* 0 if it is refused. */
    uint64_t pushed; /* 0 for nothing. */
} emulations[] = {
    { &arch_x86_64, BYTES("\xf3\x0f\x1e\xfa"), 0x1004, 0 },
    { &arch_x86_64, BYTES("\x90\x90"), 0x1001, 0 },
    { &arch_x86_64, BYTES("\x51"), 0x1001, 0x11 },
    { &arch_x86_64, BYTES("\x54"), 0x1001, 0x8000 },
    { &arch_x86_64, BYTES("\x41\x51"), 0x1002, 0x99 },
    { &arch_x86_64, BYTES("\xff\xd1"), 0x11, 0x1002 },
    { &arch_x86_64, BYTES("\x41\xff\xd1"), 0x99, 0x1003 },
    { &arch_x86_64, BYTES("\xe8\xf0\xff\xff\xff"), 0xff5, 0x1005 },
    { &arch_x86_64, BYTES("\x67\xe8\x10\0\0\0"), 0x1016, 0x1006 },
    { &arch_x86_64, BYTES("\xff\xd2"), 0, 0 }, /* Not a user address. */
    { &arch_x86_64, BYTES("\xff\x11"), 0, 0 }, /* call *(%rcx) */
    { &arch_x86_64, BYTES("\x41\x90"), 0, 0 }, /* xchg %eax,%r8d */
    { &arch_x86_64, BYTES("\xe8\0\0\0"), 0, 0 },
    { &arch_x86_64, BYTES("\x66\x51"), 0, 0 }, /* push %cx */
    { &arch_x86_64, BYTES("\x0f\xa0"), 0, 0 }, /* push %fs */
    { &arch_x86_64, BYTES("\xf3\x90"), 0, 0 }, /* pause */
    { &arch_i386, BYTES("\x51"), 0x1001, 0x11 },
    { &arch_i386, BYTES("\xe8\0\xe0\xff\xff"), 0xfffff005, 0x1005 },
    { &arch_i386, BYTES("\x41\x51"), 0, 0 }, /* inc %ecx */
};

static void set_if_present(struct regfile *file, const char *name, uint64_t value)
{
    const struct reg *reg = reg_by_name(file->layout, name);
    ck_assert(!reg || regfile_set(file, reg, value));
}

static bool fetch_zeros(struct regfile *file, unsigned regset, uint8_t *image)
{
    memset(image, 0, file->layout->regsets[regset].size);
    return true;
}

TEST_EACH(x86_instruction, emulation, COUNT_OF(emulations))
{
    const struct arch *arch = emulations[_i].arch;
    CLEANUP(regfile_free)
    struct regfile file = { .layout = reg_layout_get(arch, &(struct cpu){ 0 }),
                            .fetch = fetch_zeros };
    set_if_present(&file, arch->pc_name, 0x1000);
    set_if_present(&file, arch->sp_name, 0x8000);
    set_if_present(&file, "rcx", 0x11);
    set_if_present(&file, "ecx", 0x11);
    set_if_present(&file, "r9", 0x99);
    set_if_present(&file, "rdx", UINT64_MAX);

    struct code code = code_at(0x1000, emulations[_i].code);
    struct emulated_access store = { 0 };
    bool done = arch->emulate(&code, &file, &store);
    uint64_t pc = 0, sp = 0;
    ck_assert(regfile_get(&file, file.layout->pc, &pc) && regfile_get(&file, file.layout->sp, &sp));
    ck_assert(done == (emulations[_i].pc != 0));
    ck_assert_uint_eq(pc, done ? emulations[_i].pc : 0x1000);
    ck_assert_uint_eq(store.size, emulations[_i].pushed ? arch->address_size : 0);
    ck_assert_uint_eq(store.value, emulations[_i].pushed);
    ck_assert_uint_eq(sp, 0x8000U - store.size);
    ck_assert(!store.size || store.address == sp);

    set_if_present(&file, "eflags", 0x100);
    ck_assert(!arch->emulate(&code, &file, &store));
}

static const struct bytes refused[] = {
    BYTES("\x0f\x05"),         /* syscall */
    BYTES("\xcd\x80"),         /* int $0x80 */
    BYTES("\xcc"),             /* int3 */
    BYTES("\xf1"),             /* int1 */
    BYTES("\x0f\x0b"),         /* ud2 */
    BYTES("\xf4"),             /* hlt */
    BYTES("\xe8\0\0\0\0"),     /* call */
    BYTES("\xff\x10"),         /* call *(%rax) */
    BYTES("\xff\x28"),         /* ljmp *(%rax) */
    BYTES("\xcb"),             /* lret */
    BYTES("\xc7\xf8\0\0\0\0"), /* xbegin */
    BYTES("\xe2\x10"),         /* loop */
    BYTES("\xe3\x10"),         /* jrcxz */
    BYTES("\x66\xeb\x10"),     /* jmp with an operand size */
    BYTES("\xd9\xe8"),         /* fld1 */
    BYTES("\xdb\x08"),         /* fisttpl (%rax) */
    BYTES("\xf7\xf9"),         /* idiv %ecx */
    BYTES("\x9d"),             /* popf */
    BYTES("\x48\x8b"),         /* Cut short. */
    BYTES("\xff\xff"),         /* No instruction. */
};

TEST_EACH(x86_instruction, refusals, COUNT_OF(refused))
{
    struct code code = code_at(0x1000, refused[_i]);
    struct detour_code detour;
    ck_assert(!arch_x86_64.relocate(&code, 0x2000, &detour));
    ck_assert(!arch_i386.relocate(&code, 0x2000, &detour) || code.bytes[0] == 0x48);
}

/* Instructions that are newer than Zydis 4.0, and the room that is kept for more. */
static const struct {
    struct bytes code;
    size_t size; /* 0 if even that is in doubt. */
} newer[] = {
    { BYTES("\xd5\x00\xa1\0\0\0\0\0\0\0\0"), 0 }, /* jmpabs */
    { BYTES("\x62\xf4\x7c\x18\x01\xd1"), 0 },     /* add %edx,%ecx,%eax */
    { BYTES("\x62\xf1\x78\x08\x58\x04\x08"), 0 }, /* vaddps (%rax,%r17), read as the Xeon Phi's */
    { BYTES("\xc5\xf8\x84\0\0\0\0"), 0 },         /* The Xeon Phi's jkzd. */
    { BYTES("\x66\xe9\0\0\0\0"), 0 },             /* Four bytes on AMD, and six on Intel. */
    { BYTES("\x0f\x18\x3d\0\0\0\0"), 7 },         /* prefetchit0 */
    { BYTES("\x0f\x19\xc0"), 3 },                 /* A reserved no-op. */
    { BYTES("\xf2\x0f\xaf\xc1"), 4 },             /* imul, with a prefix that means nothing yet. */
};

TEST_EACH(x86_instruction, what_may_mean_something_else_stays_in_place, COUNT_OF(newer))
{
    struct code code = code_at(0x1000, newer[_i].code);
    ck_assert(!x86_64_relocate(&code, 0x2000, &(struct detour_code){ 0 }));
    ck_assert_uint_eq(x86_64_measure(&code).size, newer[_i].size);
}

TEST(x86_instruction, what_compilers_pad_and_begin_with_can_move)
{
    const struct bytes samples[] = { BYTES("\xf3\x0f\x1e\xfa"), BYTES("\x66\x0f\x1f\x44\0\0"),
                                     BYTES("\xf3\xc3"), BYTES("\xf3\x0f\xbc\xc1") };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct code code = code_at(0x1000, samples[i]);
        ck_assert(x86_64_relocate(&code, 0x2000, &(struct detour_code){ 0 }));
    }
}

TEST(x86_instruction, reach)
{
    struct detour_code detour;
    struct code nop = code_at(0x1000, (struct bytes)BYTES("\x90"));
    ck_assert(!x86_64_relocate(&nop, 0x90000000, &detour));
    struct code far_load = code_at(0x1000, (struct bytes)BYTES("\x8b\x05\xf0\xff\xff\x7f"));
    ck_assert(x86_64_relocate(&far_load, 0x2000, &detour));
    ck_assert(!x86_64_relocate(&far_load, 0x100, &detour));
    struct code eip_load = code_at(0x1000, (struct bytes)BYTES("\x67\x8b\x05\0\0\0\0"));
    ck_assert(!x86_64_relocate(&eip_load, 0x2000, &detour));
}

TEST(x86_instruction, i386_has_absolute_operands_and_jumps_that_wrap)
{
    struct detour_code detour;
    struct code load = code_at(0x1000, (struct bytes)BYTES("\x8b\x05\x44\x33\x22\x11"));
    ck_assert(i386_relocate(&load, 0xf0000000, &detour));
    ck_assert_uint_eq(detour.size, 11);
    ck_assert_mem_eq(detour.bytes, "\x8b\x05\x44\x33\x22\x11\xe9\xfb\x0f\x00\x10", 11);
    struct code jump = code_at(0x1000, (struct bytes)BYTES("\x74\xfe"));
    ck_assert(i386_relocate(&jump, 0x2000, &detour));
    ck_assert_mem_eq(detour.bytes, "\x0f\x84\xfa\xef\xff\xff", 6);
}

#ifdef __x86_64__

/* Functions of one argument, in three parts; the middle one is the instruction to move. */
static const struct {
    struct bytes before, instruction, after;
} functions[] = {
    /* lea 3(%rdi),%rax */
    { BYTES(""), BYTES("\x48\x8d\x47\x03"), BYTES("\xc3") },
    /* lea 0x10(%rip),%rax */
    { BYTES(""), BYTES("\x48\x8d\x05\x10\0\0\0"), BYTES("\xc3") },
    /* imul $7,1(%rip),%eax: an immediate follows the displacement. */
    { BYTES(""), BYTES("\x6b\x05\x01\0\0\0\x07"), BYTES("\xc3\x01\x02\x03\x04") },
    /* movd 5(%rip),%xmm0 */
    { BYTES(""), BYTES("\x66\x0f\x6e\x05\x05\0\0\0"),
      BYTES("\x66\x0f\x7e\xc0\xc3\x09\x08\x07\x06") },
    /* A short jump over an increment. */
    { BYTES("\x89\xf8"), BYTES("\xeb\x02"), BYTES("\xff\xc0\xc3") },
    /* A near jne with a hint, and a short jg that loops back. */
    { BYTES("\x89\xf8\x85\xff"), BYTES("\x3e\x0f\x85\x03\0\0\0"), BYTES("\x83\xc0\x09\xc3") },
    { BYTES("\x31\xc0\x01\xf8\xff\xcf"), BYTES("\x7f\xfa"), BYTES("\xc3") },
    /* push and ret. */
    { BYTES(""), BYTES("\x57"), BYTES("\x58\xc3") },
    { BYTES("\x89\xf8"), BYTES("\xc3"), BYTES("") },
};

enum {
    ARENA_SIZE = 0x4000,
    ORIGIN = 0x2000,
    ARGUMENTS = 4,
};

static uint8_t *append(uint8_t *at, struct bytes bytes)
{
    return mempcpy(at, bytes.data, bytes.size);
}

/* Runs the function up to the instruction, then jumps to the detour. The jump takes more room than
 * the instruction may have, so it is in a copy of the first part, which is then run instead. */
static uint64_t run_through_detour(uint8_t *arena, size_t index, uint8_t *detour, uint64_t argument)
{
    uint8_t *entry = arena + ORIGIN + 0x100;
    uint8_t *jump = append(entry, functions[index].before);
    *jump = 0xe9;
    memcpy(jump + 1, &(int32_t){ (int32_t)(detour - (jump + 5)) }, 4);
    return ((uint64_t (*)(uint64_t))(void *)entry)(argument);
}

TEST_EACH(x86_instruction, relocated_code_does_the_same, COUNT_OF(functions))
{
    uint8_t *arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(arena != MAP_FAILED);
    memset(arena, 0xcc, ARENA_SIZE);
    uint8_t *site = append(arena + ORIGIN, functions[_i].before);
    append(append(site, functions[_i].instruction), functions[_i].after);
    struct code code = { .address = (uintptr_t)site, site, INSTRUCTION_MAX_SIZE };

    for (uint8_t *place = arena + 1; place < arena + ARENA_SIZE; place += 0x3000) {
        struct detour_code detour;
        ck_assert(x86_64_relocate(&code, (uintptr_t)place, &detour));
        ck_assert_uint_eq(detour.original_size, functions[_i].instruction.size);
        ck_assert_uint_eq(detour.jump_offset + 5U, detour.size);
        memcpy(place, detour.bytes, detour.size);
        for (uint64_t argument = 0; argument < ARGUMENTS; argument++) {
            uint64_t expected = ((uint64_t (*)(uint64_t))(void *)(arena + ORIGIN))(argument);
            ck_assert_uint_eq(run_through_detour(arena, (size_t)_i, place, argument), expected);
        }
    }
    munmap(arena, ARENA_SIZE);
}

#endif
