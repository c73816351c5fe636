/* What threads wait for, and who holds it, as glibc and musl record that. */
#pragma once

#include "stub/session/program.h"

enum wait_kind {
    WAIT_FOR_NOTHING,
    WAIT_FOR_FUTEX, /* Of an unknown kind, such as a condition variable. */
    WAIT_FOR_MUTEX,
    WAIT_FOR_RWLOCK,
    WAIT_FOR_JOIN,
};

struct wait {
    enum wait_kind kind;
    uint64_t address; /* Of the lock, or else of the futex. */
    pid_t owner;      /* 0 if it is unknown. It may have exited, or be in another process. */
    bool has_timeout;
};

/* As the JSON output spells it. */
const char *wait_kind_name(enum wait_kind kind);

/* `stack` is the thread's. */
struct wait wait_of(struct program *program, const struct snapshot_thread *thread,
                    struct stack *stack);

/* `waits` has one for each thread of the snapshot. Appends to `cycles` (size_t) the indexes of the
 * threads in each cycle of untimed waits, each followed by its owner, and then WAIT_CYCLE_END. */
void waits_find_cycles(const struct snapshot *snapshot, const struct wait *waits, UT_array *cycles);

#define WAIT_CYCLE_END SIZE_MAX
