/* A thread for a debugger to borrow. It answers each byte of its input with "fine", or with what
 * has gone wrong, and is in the same state after every answer.
 *
 * A debugger may call with_lock(), or pass a breakpoint at a label in exercise(). */
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ready.h"

enum {
    HOUR_MS = 3600 * 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t may_unlock;

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static void allow_unlock(int number)
{
    may_unlock = number;
}

/* With `waits`, it keeps the lock until SIGUSR1. It changes a register outside the general set, and
 * its sleep makes the kernel forget how to resume the poll() in main(). */
int with_lock(int waits)
{
    pthread_mutex_lock(&lock);
    fesetround(FE_UPWARD);
    may_unlock = !waits;
    if (waits)
        say("holding");
    do
        usleep(1000);
    while (!may_unlock);
    return pthread_mutex_unlock(&lock);
}

/* The result changes if a labelled instruction is skipped or done twice, or if a register that a
 * debugger could borrow is not given back. */
long exercise(void);

#define TEXT(macro) QUOTED(macro)
#define QUOTED(text) #text

__asm__(".pushsection .text\n.balign 4\n.globl exercise\n.type exercise, %function\n"
#if defined __x86_64__
        "exercise: mov $1, %eax; mov $2, %ecx; mov $3, %edx; mov $5, %esi; mov $7, %edi\n"
        "movq $11, cell(%rip)\n"
        "plain: add %rdx, %rax\n"
        "relative: add %rax, cell(%rip)\n"
        "call: call 2f\n"
        "branch: jnz 1f\n"
        "inc %rax\n"
        "1: add %rcx, %rax; add %rdx, %rax; add %rsi, %rax; add %rdi, %rax\n"
        "add %rax, cell(%rip); mov $" TEXT(
            SYS_sched_yield) ", %eax\n"
                             "system_call: syscall\n"
                             "add cell(%rip), %rax; ret\n"
                             "2: add $13, %rax\n"
                             "leave: ret\n"
                             ".lcomm cell, 8\n"
#elif defined __aarch64__
        "exercise: mov x0, #1; mov x2, #3; mov x9, x30\n"
        "plain: add x0, x0, x2\n"
        "relative: ldr x1, 3f\n"
        "call: bl 2f\n"
        "branch: cbnz x0, 1f\n"
        "add x0, x0, #1\n"
        "1: add x1, x1, x0; mov x8, #" TEXT(
            SYS_sched_yield) "\n"
                             "system_call: svc 0\n"
                             "add x0, x0, x1; mov x30, x9; ret\n"
                             "2: add x0, x0, #13\n"
                             "leave: ret\n"
                             ".balign 8\n3: .quad 500\n"
#else
        ".syntax unified\n"
        "exercise: push {r7, lr}; movs r0, #1; movs r2, #3; movs r3, #5\n"
        "plain: adds r0, r0, r2\n"
        "relative: ldr r1, 3f\n"
        "call: bl 2f\n"
        "branch: bne 1f\n"
        "adds r0, #1\n"
        "1: add r1, r0; add r1, r2; add r1, r3; movs r7, #" TEXT(
            SYS_sched_yield) "\n"
                             "system_call: svc 0\n"
                             "add r0, r1; pop {r7, pc}\n"
                             "2: adds r0, #13\n"
                             "leave: bx lr\n"
                             ".balign 4\n3: .word 500\n"
#endif
                             ".size exercise, . - exercise\n.popsection");

static const char *verdict(long expected)
{
    if (exercise() != expected)
        return "a wrong result";
    if (fegetround() != FE_TONEAREST)
        return "the called function's rounding mode";
    if (pthread_mutex_trylock(&lock) != 0)
        return "the lock is held";
    pthread_mutex_unlock(&lock);
    return "fine";
}

int main(void)
{
    long expected = exercise();
    signal(SIGUSR1, allow_unlock);
    announce_ready();
    for (char byte;;) {
        if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, HOUR_MS) != 1)
            say("the wait was cut short");
        else if (read(STDIN_FILENO, &byte, 1) == 1)
            say(verdict(expected));
        else
            return 0;
    }
}
