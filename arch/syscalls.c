#include "arch/syscalls.h"

#include "base/macros.h"

/* clang-format off */
static const struct syscall_abi abis[] = {
    { &arch_x86_64, { 0x0f, 0x05 }, 2,
      "rax", { "rdi", "rsi", "rdx", "r10", "r8", "r9" }, .mmap = 9, .munmap = 11 },
    { &arch_i386, { 0xcd, 0x80 }, 2,
      "eax", { "ebx", "ecx", "edx", "esi", "edi", "ebp" }, .mmap = 192, .munmap = 91 },
    { &arch_aarch64, { 0x01, 0x00, 0x00, 0xd4 }, 4,
      "x8", { "x0", "x1", "x2", "x3", "x4", "x5" }, .mmap = 222, .munmap = 215 },
};
/* clang-format on */

const struct syscall_abi *syscall_abi_of(const struct arch *arch)
{
    for (size_t i = 0; i < COUNT_OF(abis); i++) {
        if (abis[i].arch == arch)
            return &abis[i];
    }
    return NULL;
}
