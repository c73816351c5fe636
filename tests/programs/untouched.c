/* untouched TURNS: passes the label `place` with known bits in every register and in the red zone,
 * on a stack with little room, and checks them afterwards. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STACK_USED = 480,
    STACK_ROOM = 1024,
};

struct state {
    uint64_t general[32];   /* At 0 */
    uint64_t flags, unused; /* At 256 */
    uint8_t vectors[512];   /* At 272 */
};

struct state given, got;
_Alignas(16) uint8_t small_stack[2 * STACK_ROOM];
uint64_t own_sp;

struct item {
    const char *name;
} item = { "item" }, *volatile cursor;

void pass(void);

#ifdef __x86_64__
#define FLAGS 0xcd5
#define RED_ZONE 128
#define EACH_GENERAL(line)                                                                 \
    ".set at, 0; .irp r, rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n" line \
    "; .set at, at + 8; .endr\n"
#define EACH_VECTOR(line) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" line "; .endr\n"
/* clang-format off */
__asm__(".text; .type pass, @function; pass: .cfi_startproc; .cfi_undefined rip\n"
        ".irp r, rbx,rbp,r12,r13,r14,r15; push %\\r; .endr\n"
        "push given+256(%rip); popf\n"
        "mov %rsp, own_sp(%rip); lea small_stack+1024(%rip), %rsp\n"
        EACH_VECTOR("vmovdqu given+272+32*\\n(%rip), %ymm\\n")
        EACH_GENERAL("mov given+at(%rip), %\\r")
        ".globl place; place: nopl 1(%rax, %rax)\n"
        EACH_GENERAL("mov %\\r, got+at(%rip)")
        EACH_VECTOR("vmovdqu %ymm\\n, got+272+32*\\n(%rip)")
        "mov own_sp(%rip), %rsp; pushf; pop got+256(%rip); cld; vzeroupper\n"
        ".irp r, r15,r14,r13,r12,rbp,rbx; pop %\\r; .endr\n"
        "ret; .cfi_endproc; .size pass, . - pass");
/* clang-format on */
#define GENERAL_COUNT 15
#else
#define FLAGS 0xf0000000
#define RED_ZONE 0
#define EACH(line)                                                                           \
    ".irp n, "                                                                               \
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n" line \
    "; .endr\n"
#define TAKE(name) "adrp x30, " name "; add x30, x30, :lo12:" name "\n"
/* clang-format off */
__asm__(".text; .type pass, %function; pass: .cfi_startproc; .cfi_undefined x30\n"
        "sub sp, sp, 496; str x30, [sp, 480]\n"
        EACH("str x\\n, [sp, 16*\\n]; str d\\n, [sp, 16*\\n+8]")
        TAKE("own_sp") "mov x0, sp; str x0, [x30]\n"
        TAKE("small_stack") "add sp, x30, 1024\n"
        TAKE("given") "ldr x0, [x30, 256]; msr nzcv, x0\n"
        EACH("ldr x\\n, [x30, 8*\\n]; ldr q\\n, [x30, 272+16*\\n]")
        ".globl place; place: nop\n"
        TAKE("got") EACH("str x\\n, [x30, 8*\\n]; str q\\n, [x30, 272+16*\\n]")
        "mrs x0, nzcv; str x0, [x30, 256]\n"
        TAKE("own_sp") "ldr x0, [x30]; mov sp, x0\n"
        EACH("ldr x\\n, [sp, 16*\\n]; ldr d\\n, [sp, 16*\\n+8]")
        "ldr x30, [sp, 480]; add sp, sp, 496; ret; .cfi_endproc; .size pass, . - pass");
/* clang-format on */
#define GENERAL_COUNT 30
#endif

static uint64_t next_bits(void)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 29;
}

static const char *what_changed(uint8_t filler)
{
    if (errno != filler)
        return "errno";
    if (memcmp(given.general, got.general, GENERAL_COUNT * sizeof(uint64_t)) != 0)
        return "a general register";
    if (memcmp(given.vectors, got.vectors, RED_ZONE ? 512 : 16 * GENERAL_COUNT) != 0)
        return "a vector";
    if (given.flags != (got.flags & FLAGS))
        return "a flag";
    for (int i = 0; i < (int)sizeof small_stack; i++) {
        int depth = STACK_ROOM - i;
        if (small_stack[i] != filler && (depth <= RED_ZONE || depth > MOST_STACK_USED))
            return "the stack";
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct item *const cursors[] = { &item, NULL, (struct item *)"no pointer" };
    for (long turn = argc > 1 ? strtol(argv[1], NULL, 0) : 0; turn-- > 0;) {
        for (size_t at = 0; at < sizeof given; at += 8)
            memcpy((char *)&given + at, &(uint64_t){ next_bits() }, 8);
        given.flags &= FLAGS;
        cursor = cursors[turn % 3];
        uint8_t filler = (uint8_t)next_bits();
        memset(small_stack, filler, sizeof small_stack);
        errno = filler;
        pass();
        const char *changed = what_changed(filler);
        if (changed) {
            printf("%s has changed\n", changed);
            return 1;
        }
    }
    return 0;
}
