/* ptrace gives signal information in the 64-bit layout, even for a 32-bit program. */
#pragma once

#include <signal.h>
#include <stdint.h>

enum {
    SIGINFO_SIZE = sizeof(siginfo_t)
};

/* To and from the layout of a program with this address size. */
void siginfo_to_target(const siginfo_t *info, unsigned address_size, uint8_t bytes[SIGINFO_SIZE]);
void siginfo_from_target(const uint8_t bytes[SIGINFO_SIZE], unsigned address_size, siginfo_t *info);
