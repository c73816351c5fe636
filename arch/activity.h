/* What a thread was doing at one moment, beyond what its frames say. */
#pragma once

#include "arch/syscalls.h"

enum {
    FUTEX_BYTES_BEFORE = 16,
    FUTEX_BYTES_KEPT = 64, /* Enough for a lock of any C library. */
};

/* Saved snapshots hold these numbers. */
enum activity_state {
    ACTIVITY_UNKNOWN,
    ACTIVITY_RUNNING,
    ACTIVITY_SLEEPING,
    ACTIVITY_DISK_SLEEP,
    ACTIVITY_STOPPED,
    ACTIVITY_STATE_COUNT,
};

struct activity {
    enum activity_state state;
    bool is_in_call;
    struct syscall call;

    /* The memory around the futex that it may be waiting on, as it was at that moment. Read later,
     * the owners of several locks could show a deadlock that never was. Zero where unknown. */
    uint8_t futex[FUTEX_BYTES_KEPT];
};

/* As the JSON output spells it; NULL if it is unknown. */
const char *activity_state_name(enum activity_state state);

/* Finds the system call that a stop or a fatal signal has taken the thread out of, if any. */
void activity_find_call(struct activity *activity, struct regfile *registers, memory_reader *read,
                        void *context);

/* Fills in `futex`, if the call may be on one. */
void activity_copy_futex(struct activity *activity, const struct arch *arch, memory_reader *read,
                         void *context);

bool activity_is_in_futex(const struct activity *activity, const struct arch *arch);

/* A timed wait that was once stopped goes on as restart_syscall. This names the call anew, from the
 * kernel's function that the thread sleeps in. */
void activity_see_through_restart(struct activity *activity, const struct arch *arch,
                                  const char *kernel_function);
