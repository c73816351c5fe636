/* Hooks: how the worker hears of threads that come to a place. The loop holds such a thread and
 * goes on with all the others, until the worker has given its verdict. */
#pragma once

#include "dwarf/where/where.h"
#include "stub/session/program.h"

enum {
    HOOK_HASTE_WORK_MS = 8, /* Of dwstub's processor time, so that a busy machine does not count; */
    HOOK_HASTE_WAIT_MS = 500, /* and in all. */
};

/* A thread at a hook. */
struct hit {
    struct snapshot_thread thread;
    uint64_t pc, sp;
    uint64_t time_ns;       /* On the monotonic clock. */
    atomic_bool has_run_on; /* It waited briefly, and no longer does. */
    bool ends_step;         /* For the callback to set: the thread reports EVENT_STEPPED. */
    bool has_jumped;        /* Likewise: it goes on with the registers that `thread` has now. */
    bool is_kept;           /* Likewise: the verdict waits for hook_release. */
    struct slow_work haste; /* For what the callback should try only if it is quick. */
};

/* The one way in which a session puts a trap into a program: if where_admit admits the place. */
MUST_USE struct error *hook_insert(struct hook *hook, const struct where_place *place);

/* A watchpoint. */
MUST_USE struct error *hook_watch(struct hook *hook, struct debug_slot range);

/* Makes the stopped thread `only_tid` go by single instructions, with a hit after each. */
MUST_USE struct error *hook_follow_steps(struct hook *hook);

/* Gives the verdict of a hit that was kept, and ends it. */
void hook_release(struct hit *hit);

/* No hit comes after this. Accepts one that is not inserted. */
void hook_remove(struct hook *hook);

static inline bool hook_is_inserted(const struct hook *hook)
{
    return hook->on_loop;
}
