/* After a line of input, installs a filter that kills for process_vm_readv, in the way that its
 * macro names, and calls mark at once. */
#include <stdio.h>

#include "filters.h"
#include "ready.h"

struct item {
    long id;
};

static const struct item *volatile last;

__attribute__((noipa)) void mark(const struct item *it)
{
    last = it;
}

static inline __attribute__((always_inline)) long call_kernel(long number, long a, long b, void *c)
{
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register void *x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#endif
}

__attribute__((noipa)) long wrapper(long number, long a, long b, void *c)
{
    return call_kernel(number, a, b, c);
}

int main(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = { sizeof filter / sizeof *filter, filter };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    announce_ready();
    getchar();
#if defined BY_SECCOMP
    long failed = BY_SECCOMP(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
#elif defined BY_PRCTL
    long failed = BY_PRCTL(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
#else
    long failed = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
#endif
    for (struct item it = { 0 }; it.id < 10; it.id++)
        mark(&it);
    return failed != 0;
}
