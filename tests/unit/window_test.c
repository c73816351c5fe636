#include <inttypes.h>
#include <sys/mman.h>

#include "arch/foresight.h"
#include "arch/window.h"
#include "base/buffer.h"
#include "tests/unit/unit.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define WORDS(...) \
    (const uint8_t *)(const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })
#define REFUSED NULL, 0

/* From 0x10000 to 0x20000. */
static const struct {
    const struct arch *arch;
    const uint8_t *code;
    size_t size;
    const uint8_t *moved;
    size_t moved_size;
} moves[] = {
    { &arch_x86_64, BYTES("\xf7\xf1"), BYTES("\xf7\xf1") }, /* div */
    { &arch_x86_64, BYTES("\xd9\xe8"), BYTES("\xd9\xe8") }, /* fld1 */
    { &arch_x86_64, BYTES("\x74\x10"), BYTES("\x0f\x84\x0c\0\xff\xff") },
    { &arch_x86_64, BYTES("\xe2\x10"), REFUSED },         /* loop */
    { &arch_x86_64, BYTES("\x0f\x05"), REFUSED },         /* syscall */
    { &arch_x86_64, BYTES("\x0f\x0b"), REFUSED },         /* ud2 */
    { &arch_x86_64, BYTES("\xcc"), REFUSED },             /* int3 */
    { &arch_x86_64, BYTES("\xff\xd4"), REFUSED },         /* call *%rsp */
    { &arch_x86_64, BYTES("\xff\x54\x24\xf8"), REFUSED }, /* call *-8(%rsp) */
    { &arch_i386, BYTES("\x90"), REFUSED },

    { &arch_aarch64, WORDS(0x14000004), WORDS(0x17ffc004) },                         /* b */
    { &arch_aarch64, WORDS(0x94000004), WORDS(0x90ffff9e, 0x910013de, 0x17ffc002) }, /* bl */
    { &arch_aarch64, WORDS(0xd63f0060), WORDS(0x90ffff9e, 0x910013de, 0xd61f0060) }, /* blr x3 */
    { &arch_aarch64, WORDS(0xd63f03c0), REFUSED },                                   /* blr x30 */
    { &arch_aarch64, WORDS(0x54000081), WORDS(0x54000041, 0x14000002, 0x17ffc002) }, /* b.ne */
    { &arch_aarch64, WORDS(0x37180082), WORDS(0x37180042, 0x14000002, 0x17ffc002) }, /* tbnz */
    { &arch_aarch64, WORDS(0xb0000001), WORDS(0xb0ffff81) },                         /* adrp */
    { &arch_aarch64, WORDS(0x58000082), WORDS(0x90ffff82, 0x91004042, 0xf9400042) }, /* ldr x2 */
    { &arch_aarch64, WORDS(0xd4000001), REFUSED },                                   /* svc */
    { &arch_aarch64, WORDS(0xc85f7c01), REFUSED },                                   /* ldxr */
};

TEST_EACH(window, moves, COUNT_OF(moves))
{
    struct code code = { 0x10000, moves[_i].code, .size = moves[_i].size };
    struct moved moved;
    ck_assert(window_move(moves[_i].arch, &code, 0x20000, &moved) == !!moves[_i].moved);
    if (moves[_i].moved) {
        ck_assert_uint_eq(moved.size, moves[_i].moved_size);
        ck_assert_mem_eq(moved.bytes, moves[_i].moved, moved.size);
    }
}

TEST(window, exclusive_sequences_stay_whole)
{
    /* mov; ldxr; add; stxr; cbnz; ret */
    struct code code = {
        0x1000, WORDS(0xaa0103e2, 0xc85f7c01, 0x91000421, 0xc8027c01, 0x35ffffa2, 0xd65f03c0), NULL
    };
    for (size_t i = 0; i < 6; i++)
        ck_assert(arch_aarch64.windows->traits(&code, 4 * i).can_move == (i < 1 || i > 3));
}

TEST(window, jumps_know_their_reach)
{
    struct jump_bytes first, hop;
    struct window window = { .address = 0x1000, .hop = 0x1002 - 128 };
    ck_assert(window_jumps(&arch_x86_64, &window, 0x2000, &first, &hop));
    ck_assert_mem_eq(first.bytes, "\xeb\x80", first.size);
    ck_assert_mem_eq(hop.bytes, "\xe9\x79\x10\0\0", hop.size);
    window.hop--;
    ck_assert(!window_jumps(&arch_x86_64, &window, 0x2000, &first, &hop));
    window.hop = 0;
    ck_assert(!window_jumps(&arch_x86_64, &window, 0x80001005, &first, &hop));
    ck_assert(window_jumps(&arch_aarch64, &window, 0x8000ffc, &first, &hop));
    ck_assert(!window_jumps(&arch_aarch64, &window, 0x8001000, &first, &hop));
}

#ifdef __x86_64__
enum {
    CALLEE = 0x100, /* Returns its return address. */
    POINTER = 0x110,
    ELSEWHERE = 0x200,
};

/* Each has the callee's address in rdi and rsi points at that. The instruction to move is last. */
static const struct {
    const uint8_t *code;
    size_t size, last_size;
} calls[] = {
    { BYTES("\x57\xe8\xfa\0\0\0"), 5 },
    { BYTES("\x57\xff\xd7"), 2 },
    { BYTES("\x57\x3e\xff\x16"), 3 },
    { BYTES("\x57\xff\x15\x09\x01\0\0"), 6 },
    { BYTES("\x57\xff\x14\x24"), 3 },
    { BYTES("\x57\x6a\x0f\x59\x48\xf7\xd9\xff\x54\xcc\x78"), 4 }, /* 0x78(%rsp,%rcx,8) */
    { BYTES("\x57\x31\xc9\x48\x8d\x05\x02\0\0\0\xe3\x00"), 2 },   /* jrcxz, taken */
};

TEST_EACH(window, moved_calls_return_to_the_original, COUNT_OF(calls))
{
    uint8_t *page = mmap(NULL, SMALLEST_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *callee = page + CALLEE, *end = page + calls[_i].size;
    size_t before = calls[_i].size - calls[_i].last_size;
    memcpy(callee, BYTES("\x48\x8b\x04\x24\xc3"));
    memcpy(page + POINTER, (void *)&callee, sizeof callee);
    memcpy(end, BYTES("\x5f\xc3"));

    struct moved moved;
    struct code code = { (uintptr_t)page + before, calls[_i].code + before,
                         .size = calls[_i].last_size };
    ck_assert(window_move(&arch_x86_64, &code, (uintptr_t)page + ELSEWHERE, &moved));
    memcpy(page + ELSEWHERE, moved.bytes, moved.size);
    uint8_t *start = page + ELSEWHERE - before;
    memcpy(start, calls[_i].code, before);
    uint8_t *result = ((uint8_t *(*)(void *, void *))start)(callee, page + POINTER);
    ck_assert_ptr_eq(result, moved.pushed_at ? end : page + ELSEWHERE + 2);
}
#endif

/* "r5+8" is by a register, and "w0+4" by the word of access 0. */
static const struct {
    const struct arch *arch;
    const uint8_t *code;
    size_t size;
    const char *accesses;
} forecasts[] = {
    /* push %rbx; mov %rdi,%rbx; mov 8(%rbx),%rax; add $2,%rax; cmpl $7,4(%rax); je; mov (%rsi),%eax
     */
    { &arch_x86_64,
      BYTES("\x53\x48\x89\xfb\x48\x8b\x43\x08\x48\x83\xc0\x02\x83\x78\x04\x07\x74\0\x8b\x06"),
      "r5+8 w0+6 " },
    { &arch_x86_64, BYTES("\x89\x07\x8b\x06"), "r5+0 " },              /* A store ends it. */
    { &arch_x86_64, BYTES("\x89\x05\0\0\0\0\x8b\x06"), "" },           /* Also to a global. */
    { &arch_x86_64, BYTES("\x8b\x07\x8b\x00"), "r5+0 " },              /* Half a pointer. */
    { &arch_x86_64, BYTES("\x31\xff\x8b\x07"), "" },                   /* xor %edi,%edi */
    { &arch_x86_64, BYTES("\x0f\x18\x0f"), "" },                       /* prefetch */
    { &arch_x86_64, BYTES("\x0f\x1f\x07\x48\x8d\x07"), "" },           /* nop, lea */
    { &arch_x86_64, BYTES("\x64\x8b\x07"), "" },                       /* %fs:(%rdi) */
    { &arch_x86_64, BYTES("\x62\xf1\x7e\x49\x6f\x07"), "" },           /* Under a mask. */
    { &arch_x86_64, BYTES("\xeb\x02\x8b\x07\xff\x56\x10"), "r4+16 " }, /* jmp; call *16(%rsi) */
    { &arch_x86_64, BYTES("\xeb\xfe"), "" },
    /* stp x29,x30,[sp,#-16]!; mov x19,x0; ldr x1,[x19,#8]; ldr w2,[x1],#4; ldrb w3,[x1]; cbz */
    { &arch_aarch64, WORDS(0xa9bf7bfd, 0xaa0003f3, 0xf9400661, 0xb8404422, 0x39400023, 0x34000043),
      "r0+8 w0+0 w0+4 " },
    { &arch_aarch64, WORDS(0xf9800000), "" },             /* prfm */
    { &arch_aarch64, WORDS(0xaa1f03e0, 0xf9400001), "" }, /* mov x0,xzr */
};

TEST_EACH(window, foresight, COUNT_OF(forecasts))
{
    struct code code = { 0x1000, forecasts[_i].code, .size = forecasts[_i].size };
    struct foresight foresight = foresee(forecasts[_i].arch, code);
    AUTO_BUFFER struct buffer text = { 0 };
    for (const struct foreseen *at = foresight.accesses; at < foresight.accesses + foresight.count;
         at++)
        buffer_printf(&text, "%c%u%+" PRId64 " ", at->kind == FORESEEN_BY_WORD ? 'w' : 'r',
                      at->source, at->offset);
    ck_assert_str_eq(buffer_text(&text), forecasts[_i].accesses);
}
