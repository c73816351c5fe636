/* The part of ptrace that differs between host processors. One host_*.c implements it, for every
 * architecture that the host's kernel can run. Each `tid` must be in a ptrace stop. */
#pragma once

#include <signal.h>

#include "arch/syscalls.h"
#include "base/error.h"

/* The layout of the thread's registers, which tells its architecture; NULL if it is gone. */
const struct reg_layout *host_register_layout(pid_t tid);

/* The layout that a thread of this architecture most likely has, for while none is stopped. */
const struct reg_layout *host_likely_layout(const struct arch *arch);

/* Fills in `image`; false if the thread has no such registers now. */
bool host_read_regset(pid_t tid, const struct regset *regset, uint8_t *image);

/* Processor modes in which a debugger cannot safely move a thread's PC. */
enum thread_mode {
    MODE_ORDINARY,
    MODE_SHADOW_STACK, /* x86's, or Arm's guarded control stack: each return is checked. */
    MODE_STREAMING,    /* SME is in use, which a function does not expect of its caller. */
};

enum thread_mode host_thread_mode(pid_t tid);

/* Whether the thread, which may be running, has a shadow stack; or, if its program `is_starting`,
 * may yet turn one on. True where that cannot be told. */
bool host_may_have_shadow_stack(pid_t tid, bool is_starting);

/* Results by which the kernel tells itself to resume a system call. No program sees them. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

static inline bool result_is_restart(int64_t result)
{
    return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* A system call that a stopped thread has not yet left. */
struct syscall_return {
    const struct arch *arch;
    struct syscall call;

    /* ARM hides which kind of restart it has set up: there, each is ERESTART_RESTARTBLOCK. */
    int64_t result;

    /* On ARM, a thread that a signal handler has just returned to looks as if it were still in the
     * call, but with a wrong first argument. */
    bool is_certain;
};

/* The functions that have "syscall" in their names are safe in a signal handler. */

/* False if the thread was not stopped in a system call. `fd` reads its memory. */
bool host_read_syscall(pid_t tid, int fd, struct syscall_return *found);

/* Has the kernel make the call again, as it does after other stops. */
void host_restart_syscall(pid_t tid, const struct syscall *call);

/* Makes `call` the next thing that the thread does, by the instruction before call->pc. */
void host_begin_syscall(pid_t tid, const struct syscall *call);

/* Leaves the thread as if `call` had just returned `result`. */
void host_end_syscall(pid_t tid, const struct syscall *call, int64_t result);

/* At the entry to a system call: makes it another. */
void host_replace_syscall(pid_t tid, uint64_t number);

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
