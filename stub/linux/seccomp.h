/* Whether a process can be made to call the kernel without its seccomp filters punishing it. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "arch/syscalls.h"

/* A system call of the host's, and what is known of its arguments. */
struct intended_call {
    uint64_t number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    unsigned known; /* A bit for each argument. The others may be anything, and so may the PC. */
};

/* Whether it is proved that the thread's filters, if it has any, allow all of these calls. Reading
 * filters takes CAP_SYS_ADMIN, and a thread that the caller traces and has stopped. Filters that
 * dwstub runs under itself, as in a container, are tried in a child of dwstub's instead. */
bool seccomp_allows(pid_t tid, const struct intended_call *calls, size_t count);

/* The same for one call's counterpart in a program for `arch`. Of a 32-bit program's filters, only
 * a container's are trusted to treat the two alike. */
bool seccomp_allows_in(pid_t tid, const struct arch *arch, struct intended_call call);

/* Whether dwstub could read the filters of a stopped thread. */
bool seccomp_can_read(void);
