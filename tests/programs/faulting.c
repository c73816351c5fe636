/* Faults without end, as some runtimes do by design, and checks each fault's PC and signal mask. It
 * answers each line of input. */
#define _GNU_SOURCE 1
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "ready.h"

extern const char faulting_load[], after_the_load[];

static void step_past(int number, siginfo_t *info, void *argument)
{
    ucontext_t *context = argument;
    greg_t *pc = &context->uc_mcontext.gregs[REG_RIP];
    if (*pc != (greg_t)faulting_load || sigismember(&context->uc_sigmask, SIGTERM))
        abort();
    *pc = (greg_t)after_the_load;
}

__attribute__((noipa)) static void fault(void)
{
    __asm__ volatile(".globl faulting_load, after_the_load\n"
                     "faulting_load: cmpb $0, 0\n"
                     "after_the_load:" ::
                         : "cc");
}

__attribute__((noipa)) void answer(const char *line)
{
    fputs(line, stdout);
    fflush(stdout);
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = step_past, .sa_flags = SA_SIGINFO },
              NULL);
    announce_ready();
    for (char line[16];;) {
        for (int i = 0; i < 1000; i++)
            fault();
        if (poll(&(struct pollfd){ .events = POLLIN }, 1, 0) <= 0)
            continue;
        if (!fgets(line, sizeof line, stdin))
            return 0;
        answer(line);
    }
}
