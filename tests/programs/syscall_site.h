/* A system call whose instruction has the label syscall_site. Such an instruction can neither run
 * elsewhere nor be emulated, so a breakpoint on it has to be stepped over. */
#pragma once

#include <sys/syscall.h>

long raw_syscall(long first, long second, long third, long number);

#define AT_SITE(instruction)                               \
    ".globl syscall_site\n.type syscall_site, %function\n" \
    "syscall_site: " instruction "\n"

__asm__(".pushsection .text\n.globl raw_syscall\n.type raw_syscall, %function\n"
#if defined __x86_64__
        "raw_syscall: mov %rcx, %rax\n" AT_SITE("syscall") "ret\n"
#elif defined __aarch64__
        ".balign 4\nraw_syscall: mov x8, x3\n" AT_SITE("svc 0") "ret\n"
#else
        ".balign 4\nraw_syscall: push {r7, lr}\nmov r7, r3\n" AT_SITE("svc 0") "pop {r7, pc}\n"
#endif
                                                           ".popsection");
