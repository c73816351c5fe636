/* The system calls of x86 threads. PTRACE_GETREGS gives the 64-bit layout for every program. */
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "base/bytes.h"
#include "stub/linux/host.h"
#include "stub/linux/memory.h"

enum {
    INSTRUCTION_SIZE = 2, /* Of syscall and of int $0x80, to which sysenter returns too. */
    CODE_SEGMENT_32 = 0x23,
    INT = 0xcd,
    INT3 = 0xcc, /* A breakpoint may be on the call. */
    SYSCALL_VECTOR = 0x80,
};

static unsigned long long *argument(struct user_regs_struct *regs, size_t index)
{
    unsigned long long *wide[] = { &regs->rdi, &regs->rsi, &regs->rdx,
                                   &regs->r10, &regs->r8,  &regs->r9 };
    unsigned long long *narrow[] = { &regs->rbx, &regs->rcx, &regs->rdx,
                                     &regs->rsi, &regs->rdi, &regs->rbp };
    return (regs->cs == CODE_SEGMENT_32 ? narrow : wide)[index];
}

static bool get(pid_t tid, struct user_regs_struct *regs)
{
    return ptrace(PTRACE_GETREGS, tid, 0L, regs) == 0;
}

static void place_at(pid_t tid, const struct syscall *call, uint64_t pc, uint64_t accumulator)
{
    struct user_regs_struct regs;
    if (!get(tid, &regs))
        return;
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        *argument(&regs, i) = call->arguments[i];
    regs.rip = pc;
    regs.rax = accumulator;
    ptrace(PTRACE_SETREGS, tid, 0L, &regs);
}

/* 64-bit code can make the calls of i386 too, whose numbers mean other things. */
static bool is_foreign_call(pid_t tid)
{
    struct __ptrace_syscall_info info = { 0 };
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    return info.arch == AUDIT_ARCH_I386;
}

/* The call's number stays in orig_rax until the thread has run. By a second stop, the kernel may
 * have set up a restart or a signal handler, and rax is then no result. */
static bool is_just_after_call(const struct user_regs_struct *regs, int fd)
{
    uint8_t before[INSTRUCTION_SIZE];
    if (regs->cs != CODE_SEGMENT_32)
        return regs->rcx == regs->rip; /* As `syscall` leaves it. */
    return memory_read(fd, regs->rip - sizeof before, before, sizeof before) == sizeof before &&
           (before[0] == INT || before[0] == INT3) && before[1] == SYSCALL_VECTOR;
}

bool host_read_syscall(pid_t tid, int fd, struct syscall_return *found)
{
    struct user_regs_struct regs;
    if (!get(tid, &regs) || (int)regs.orig_rax < 0)
        return false;
    const struct arch *arch = regs.cs == CODE_SEGMENT_32 ? &arch_i386 : &arch_x86_64;
    unsigned bits = 8U * arch->address_size;
    *found = (struct syscall_return){ arch,
                                      { (uint32_t)regs.orig_rax, .sp = regs.rsp, .pc = regs.rip },
                                      sign_extend(regs.rax, bits),
                                      .is_certain = true };
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        found->call.arguments[i] = low_bits(*argument(&regs, i), bits);
    if (found->result >= 0 && !is_just_after_call(&regs, fd))
        return false;
    return arch == &arch_i386 || result_is_restart(found->result) || !is_foreign_call(tid);
}

void host_restart_syscall(pid_t tid, const struct syscall *call UNUSED)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}

void host_begin_syscall(pid_t tid, const struct syscall *call)
{
    place_at(tid, call, call->pc - INSTRUCTION_SIZE, call->number);
}

void host_end_syscall(pid_t tid, const struct syscall *call, int64_t result)
{
    place_at(tid, call, call->pc, (uint64_t)result);
}

void host_replace_syscall(pid_t tid, uint64_t number)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.orig_rax), number);
}
