/* How a program makes a system call. */
#pragma once

#include "arch/arch.h"

enum {
    SYSCALL_ARGUMENT_COUNT = 6
};

/* Registers are given by name. */
struct syscall_abi {
    const struct arch *arch;
    uint8_t instruction[4];
    uint8_t size; /* 0 where it depends on the instruction set. */
    const char *number, *arguments[SYSCALL_ARGUMENT_COUNT];
    uint16_t mmap, munmap, madvise, prctl, seccomp, restart_syscall;
};

const struct syscall_abi *syscall_abi_of(const struct arch *arch);

/* A system call that a thread is in. */
struct syscall {
    uint64_t number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    uint64_t sp;
    uint64_t pc; /* Where the call returns to. */
};

/* The registers of a thread that sleeps in `call` and was not stopped: the stack pointer, the PC
 * and the arguments, and on ARM and AArch64 the number. The others are withheld. */
struct regfile regfile_of_sleeper(const struct reg_layout *layout, const struct syscall *call);

/* As the kernel's headers have it, or "syscall_N", for the caller to free. */
char *syscall_name(const struct arch *arch, uint64_t number);

/* Leaves *number alone if the architecture has no such call of its own. */
void syscall_number(const struct arch *arch, const char *name, uint64_t *number);
