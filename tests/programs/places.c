/* x86 code with places that must take no trap, each at a label. It works in 32 bits too. Prints
 * "ready", and once its input has ended, what the functions return. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
#define POINTER ".quad "
#define END_OF_POINTER "\n"
#define LOAD_TABLE "lea table(%rip), %rax; mov (%rax), %eax\n"
#else
#define POINTER ".long "
#define END_OF_POINTER ", 0\n"
#define LOAD_TABLE "mov table, %eax\n" /* In a PIE, the loader has to fill this in. */
#endif

#define FUNCTION(name, code)                                              \
    ".text; .type " #name ", @function\n" #name ": .cfi_startproc\n" code \
    ".cfi_endproc; .size " #name ", . - " #name "\n"

int with_data(void), rewritten(void), restartable(void), undecodable(void);

// clang-format off
/* Read straight through, the first byte of data would swallow the instruction after it. */
__asm__(FUNCTION(with_data,
    "jmp after_data\n"
    "skipped: .byte 0xb8\n"
    "after_data: " LOAD_TABLE
    "after_load: add $0x01010101, %eax\n"
    "ret\n"
    "table: .long 0x90909090\n"));

__asm__(FUNCTION(rewritten, "nop; constant: mov $1, %eax; ret\n"));

/* It is never called. */
__asm__(FUNCTION(undecodable, "nop; unknown: .byte 0x0f, 0x04; after_unknown: nop; ret\n"));

/* Only its descriptor matters, so the kernel is not told of it. */
__asm__(FUNCTION(restartable,
    "before_store: nop\n"
    "store: xor %eax, %eax\n"
    "first: inc %eax\n"
    "commit: inc %eax\n"
    "committed: ret\n"
    "signature: .long 0x53053053\n"
    "handler: jmp before_store\n")
#ifdef BY_POINTER
    ".pushsection __rseq_cs_ptr_array, \"aw\"; " POINTER "descriptor" END_OF_POINTER
    ".popsection; .pushsection .data\n"
#else
    ".pushsection __rseq_cs, \"aw\"\n"
#endif
    ".balign 32; descriptor: .long 0, 0\n"
    POINTER "first" END_OF_POINTER
    POINTER "committed - first" END_OF_POINTER
    POINTER "handler" END_OF_POINTER
    ".popsection\n"
    "stray: .long 0x90909090\n");
// clang-format on

__attribute__((noinline)) int choose(int which)
{
    switch (which) {
    case 0:
        return with_data();
    case 1:
        return rewritten() + 1;
    case 2:
        return restartable() + 2; /* A case of the switch. */
    case 3:
        return getpagesize() > 0;
    case 4:
        return which * isatty(-1);
    default:
        return 0;
    }
}

static void rewrite(void)
{
    char *code = (char *)rewritten;
    size_t page = (size_t)getpagesize();
    if (mprotect(code - (uintptr_t)code % page, 2 * page, PROT_READ | PROT_WRITE | PROT_EXEC) == 0)
        code[2] = 7;
}

int main(void)
{
    rewrite();
    printf("ready %p\n", (void *)with_data);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    for (volatile int which = 0; which < 5; which++)
        printf("%x ", (unsigned)choose(which));
    return 0;
}
