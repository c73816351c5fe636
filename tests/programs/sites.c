/* x86-64 instructions that are hard to get past a breakpoint, each at a label. The argument says
 * which to run, and the exit status is 0 if the program saw what it would without a debugger. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    CALLS = 50
};

void *return_address(void);
void fault(void);
void own_trap(void);
extern char after_call[], fault_site[];

__asm__(".text\n"
        "return_address:\n"
        "call_site: call 1f\n"
        "after_call: ret\n"
        "1: mov (%rsp), %rax\nret\n"
        "fault: xor %eax, %eax\n"
        "fault_site: mov (%rax), %eax\n"
        "own_trap: int3\nret\n"
        "spare_code: .fill 2048, 1, 0x90\n");

static void on_fault(int number, siginfo_t *info, void *context)
{
    const long long *registers = (void *)&((ucontext_t *)context)->uc_mcontext;
    _exit(number == SIGSEGV && !info->si_addr && registers[16] == (long)fault_site ? 0 : 1);
}

static void on_trap(int number)
{
    _exit(number == SIGTRAP ? 0 : 1);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
              NULL);
    signal(SIGTRAP, on_trap);
    if (strcmp(mode, "fault") == 0)
        fault();
    if (strcmp(mode, "trap") == 0)
        own_trap();
    for (int i = 0; i < CALLS; i++) {
        if (return_address() != after_call)
            return 2;
    }
    return *mode ? 3 : 0;
}
