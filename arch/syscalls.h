/* How a program makes a system call, for those that dwstub has it make. */
#pragma once

#include "arch/arch.h"

enum {
    SYSCALL_ARGUMENT_COUNT = 6
};

/* Registers are given by name. */
struct syscall_abi {
    const struct arch *arch;
    uint8_t instruction[4];
    uint8_t size;
    const char *number, *arguments[SYSCALL_ARGUMENT_COUNT];
    uint16_t mmap, munmap;
};

/* NULL for an architecture in which dwstub injects none. */
const struct syscall_abi *syscall_abi_of(const struct arch *arch);
