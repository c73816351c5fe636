/* For each line of input, raises a trap and a fault that it handles itself, as some runtimes do,
 * and prints how many it has handled. Meanwhile it keeps their signals blocked. */
#define _GNU_SOURCE 1
#include <setjmp.h>
#include <signal.h>

#include "ready.h"

static sigjmp_buf back;
static volatile int handled;

static void count(int number)
{
    handled++;
    if (number == SIGSEGV)
        siglongjmp(back, 1);
}

int twice(int number)
{
    return 2 * number;
}

int main(void)
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGTRAP);
    sigaddset(&both, SIGSEGV);
    signal(SIGTRAP, count);
    signal(SIGSEGV, count);
    sigprocmask(SIG_BLOCK, &both, NULL);
    announce_ready();
    for (char line[8]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        sigset_t before;
        sigprocmask(SIG_UNBLOCK, &both, &before);
        __asm__ volatile("int3");
        if (!sigsetjmp(back, 1))
            raise(SIGSEGV);
        sigprocmask(SIG_BLOCK, &both, NULL);
        printf("handled %d, blocked %d\n", handled, sigismember(&before, SIGSEGV));
    }
}
