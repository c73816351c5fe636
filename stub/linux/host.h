/* The part of ptrace that differs between host processors. One host_*.c implements it, for every
 * architecture that the host's kernel can run. Each `tid` must be in a ptrace stop. */
#pragma once

#include <signal.h>

#include "arch/arch.h"
#include "base/error.h"

/* The layout of the thread's registers, which tells its architecture; NULL if it is gone. */
const struct reg_layout *host_register_layout(pid_t tid);

/* The thread pointer of an architecture that has no register for it; 0 if unknown. */
uint64_t host_thread_pointer(pid_t tid, struct regfile *registers);

enum trap_cause {
    TRAP_CAUSE_SENT,        /* An ordinary signal from a program. */
    TRAP_CAUSE_INSTRUCTION, /* A breakpoint instruction. */
    TRAP_CAUSE_STEP,
    TRAP_CAUSE_HANDLER_ENTRY, /* A step into a signal handler. No signal can be injected here. */
    TRAP_CAUSE_DEBUG_REGISTER,
};

/* Why a SIGTRAP came. Safe in a signal handler. */
enum trap_cause host_trap_cause(const siginfo_t *info);

/* Numbered as the Z packets are. */
enum breakpoint_type {
    BREAKPOINT_SOFTWARE,
    BREAKPOINT_HARDWARE,
    WATCHPOINT_WRITE,
    WATCHPOINT_READ,
    WATCHPOINT_ACCESS,
};

static inline bool is_watchpoint(enum breakpoint_type type)
{
    return type >= WATCHPOINT_WRITE;
}

enum {
    DEBUG_SLOT_MAX_COUNT = 32
};

/* What one debug register covers. */
struct debug_slot {
    enum breakpoint_type type;
    uint64_t address;
    uint64_t size;
};

static inline bool debug_slots_equal(const struct debug_slot *a, const struct debug_slot *b)
{
    return a->type == b->type && a->address == b->address && a->size == b->size;
}

struct debug_slots {
    struct debug_slot slots[DEBUG_SLOT_MAX_COUNT];
    size_t count;
};

static inline bool debug_slots_have(const struct debug_slots *slots, struct debug_slot slot)
{
    for (size_t i = 0; i < slots->count; i++) {
        if (debug_slots_equal(&slots->slots[i], &slot))
            return true;
    }
    return false;
}

/* The largest power of two, up to `limit`, that `range` holds and to which it is aligned. */
static inline uint64_t debug_slot_aligned_size(struct debug_slot range, uint64_t limit)
{
    while (limit > range.size || range.address % limit != 0)
        limit /= 2;
    return limit;
}

/* Adds the slots that cover `range`, sharing those that are there. After an error, `slots` is of
 * no use. `range.size` is the trap kind for a breakpoint.  */
MUST_USE struct error *host_add_debug_slots(const struct arch *arch, struct debug_slot range,
                                            struct debug_slots *slots);

/* Sets the thread's debug registers to exactly `slots`; false and errno on failure. With no
 * slots it is safe in a signal handler. */
bool host_write_debug_slots(pid_t tid, const struct debug_slots *slots);

/* After a SIGTRAP: a bit for each of the thread's `slots` that it hit. A step can hit some too. */
uint32_t host_debug_slots_hit(pid_t tid, const siginfo_t *info, const struct debug_slots *slots);
