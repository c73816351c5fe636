/* A system call that a thread waits in, with what its arguments lead to: its descriptor, its
 * timeout and its data. */
#pragma once

#include "arch/blocking.h"
#include "stub/linux/descriptor.h"
#include "stub/linux/memory.h"

/* Whose call it is. */
struct caller {
    pid_t pid, tid;
    const struct arch *arch;
    struct memory *memory;
};

struct blocked_call {
    struct syscall call;                        /* As the registers have it. */
    const struct blocking_call *row;            /* NULL for an unknown call. */
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT]; /* Those that the row means. */
    struct descriptor descriptor;
    uint64_t timeout_ns; /* From the call's start; 0 for none, and for one that names a moment. */
};

struct blocked_call blocked_call_describe(const struct caller *caller, const struct syscall *call);

/* The error that the call fails with when its time runs out; 0 where that is no failure. */
int blocked_call_timeout_error(const struct blocked_call *blocked);

/* Whether a stop would change what the call returns or when, unless dwstub stayed to see the call
 * to its end. An unknown call counts as such. */
bool blocked_call_is_fragile(const struct caller *caller, const struct blocked_call *blocked);

/* Whether, with no signal, error or timeout, the call returns only once it has done all its work.
 */
bool blocked_call_does_all(const struct blocked_call *blocked);

/* Whether work is left once the call has returned the count `done`. */
bool blocked_call_has_rest(const struct caller *caller, const struct blocked_call *blocked,
                           uint64_t done);

/* A call that does that work, or the next part of it. What it needs in memory is written below the
 * thread's stack. False if there is none. */
bool blocked_call_make_rest(const struct caller *caller, const struct blocked_call *blocked,
                            uint64_t done, struct syscall *call);
