/* Instructions that are hard to get past a breakpoint on ARM, each at a label of its own. Calls
 * them ROUNDS times beside an idle thread, and exits with 0 if every result was right. */
#include <pthread.h>
#include <unistd.h>

enum {
    ROUNDS = 20
};

int counter;
int rounds_done;

__attribute__((noinline)) void increment(int *address)
{
    int value, failed;
#ifdef __aarch64__
    __asm__ volatile(".global load_exclusive\n"
                     "load_exclusive: ldaxr %w0, [%2]\n"
                     "add %w0, %w0, #1\n"
                     "store_exclusive: stlxr %w1, %w0, [%2]\n"
                     "cbnz %w1, load_exclusive"
                     : "=&r"(value), "=&r"(failed)
                     : "r"(address)
                     : "memory");
#elif defined __arm__
    __asm__ volatile(".global load_exclusive\n"
                     "load_exclusive: 1: ldrex %0, [%2]\n"
                     "add %0, %0, #1\n"
                     "store_exclusive: strex %1, %0, [%2]\n"
                     "cmp %1, #0\n"
                     "bne 1b"
                     : "=&r"(value), "=&r"(failed)
                     : "r"(address)
                     : "memory", "cc");
#endif
}

/* Returns 1000 for an odd argument and 1001 for an even one. */
int relative(int argument);

#ifdef __aarch64__
__asm__(".text\n.global relative\n.type relative, %function\n"
        "relative:\n"
        "plain: stp x29, x30, [sp, #-16]!\n"
        "literal: ldr w1, 3f\n"
        "address: adr x2, 3f\n"
        "ldr w2, [x2]\n"
        "branch: tbnz w0, #0, 1f\n"
        "add w1, w1, #1\n"
        "1:\ncall: bl 2f\n"
        "ldp x29, x30, [sp], #16\n"
        "leave: ret\n"
        "2: add w0, w1, w2\nret\n"
        "3: pool: .word 500\n"
        ".size relative, . - relative");
#elif defined __arm__
#ifdef __thumb__
#define INSTRUCTION_SET ".thumb\n"
#else
#define INSTRUCTION_SET ".arm\n"
#endif
__asm__(".text\n.syntax unified\n" INSTRUCTION_SET ".global relative\n.type relative, %function\n"
        "relative:\n"
        "plain: push {r4, lr}\n"
        "literal: ldr r1, 3f\n"
        "address: adr r2, 3f\n"
        "ldr r2, [r2]\n"
        "tst r0, #1\n"
        "if_then: ite eq\n"
        "if_even: addeq r1, r1, #256\n"
        "if_odd: addne r1, r1, #255\n"
        "branch: bne 1f\n"
        "nop\n"
        "1:\ncall: bl 2f\n"
        "leave: pop {r4, pc}\n"
        "2: add r0, r1, r2\nsub r0, r0, #255\nbx lr\n"
        ".balign 4\n3: pool: .word 500\n"
        ".size relative, . - relative");
#endif

static void *idle(void *unused)
{
    for (;;)
        pause();
}

__attribute__((noinline)) void checkpoint(void)
{
    __asm__ volatile("");
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    checkpoint();
    for (; rounds_done < ROUNDS; rounds_done++) {
        increment(&counter);
        if (relative(rounds_done) != (rounds_done % 2 ? 1000 : 1001))
            return 1;
    }
    checkpoint();
    return counter == ROUNDS ? 0 : 2;
}
