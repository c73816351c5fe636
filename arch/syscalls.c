#include "arch/syscalls.h"

#include "base/alloc.h"
#include "base/macros.h"

/* clang-format off */
static const struct syscall_abi abis[] = {
    { &arch_x86_64, { 0x0f, 0x05 }, 2, "rax", { "rdi", "rsi", "rdx", "r10", "r8", "r9" },
      .mmap = 9, .munmap = 11, .madvise = 28, .prctl = 157, .seccomp = 317, .restart_syscall = 219 },
    { &arch_i386, { 0xcd, 0x80 }, 2, "eax", { "ebx", "ecx", "edx", "esi", "edi", "ebp" },
      .mmap = 192, .munmap = 91, .madvise = 219, .prctl = 172, .seccomp = 354, .restart_syscall = 0 },
    { &arch_aarch64, { 0x01, 0x00, 0x00, 0xd4 }, 4, "x8", { "x0", "x1", "x2", "x3", "x4", "x5" },
      .mmap = 222, .munmap = 215, .madvise = 233, .prctl = 167, .seccomp = 277, .restart_syscall = 128 },
    { &arch_arm, { 0 }, 0, "r7", { "r0", "r1", "r2", "r3", "r4", "r5" },
      .mmap = 192, .munmap = 91, .madvise = 220, .prctl = 172, .seccomp = 383, .restart_syscall = 0 },
};
/* clang-format on */

const struct syscall_abi *syscall_abi_of(const struct arch *arch)
{
    const struct syscall_abi *abi = abis;
    while (abi->arch != arch)
        abi++;
    return abi;
}

static void reveal(struct regfile *file, const struct reg *reg, uint64_t value)
{
    file->withheld &= ~(UINT64_C(1) << reg->number);
    regfile_set(file, reg, value);
}

struct regfile regfile_of_sleeper(const struct reg_layout *layout, const struct syscall *call)
{
    const struct syscall_abi *abi = syscall_abi_of(layout->arch);
    struct regfile file = { .layout = layout,
                            .images = { xcalloc(1, layout->regsets[REGSET_GENERAL].size) },
                            .loaded = 1U << REGSET_GENERAL,
                            .withheld = UINT64_MAX };
    reveal(&file, layout->sp, call->sp);
    reveal(&file, layout->pc, call->pc);
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        reveal(&file, reg_by_name(layout, abi->arguments[i]), call->arguments[i]);
    /* x86 keeps the number in a register that the result replaces. */
    if (layout->arch->link_register_name)
        reveal(&file, reg_by_name(layout, abi->number), call->number);
    return file;
}
