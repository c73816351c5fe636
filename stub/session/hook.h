/* Hooks: how the worker hears of threads that come to a place. The loop holds such a thread and
 * goes on with all the others, until the worker has given its verdict. In a program that has jumps
 * the thread leaves a record instead, and waits by itself if it has to. */
#pragma once

#include "base/clock.h"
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
    atomic_bool has_run_on; /* It waited briefly or not at all, and does not now. */
    bool ends_step;         /* For the callback to set: the thread reports EVENT_STEPPED. */
    bool has_jumped;        /* Likewise: it goes on with the registers that `thread` has now. */
    bool is_kept;           /* Likewise: the verdict waits for hook_release. */
    struct slow_work haste; /* For what the callback should try only if it is quick. */

    pid_t vfork_child; /* Whose thread it is, if not the program's. */

    void (*release)(struct hit *hit);
    uint64_t busy_ns; /* The processor time that dwstub had used when the hit came. */
};

/* Why no hook could go there, or NULL. */
MUST_USE struct error *hook_check(struct program *program, const struct where_place *place);

/* The one way in which a session changes a program's code: if where_admit admits the place. A jump
 * goes in at the next hooks_commit. `code` is copied. */
MUST_USE struct error *hook_insert_with(struct hook *hook, const struct where_place *place,
                                        const struct hook_code *code);

MUST_USE static inline struct error *hook_insert(struct hook *hook, const struct where_place *place)
{
    return hook_insert_with(hook, place, &(struct hook_code){ 0 });
}

/* Replaces the code of one that is inserted, with no hit missed. */
void hook_set_code(struct hook *hook, const struct hook_code *code);

/* Writes the program's new jumps, all in one pause. */
MUST_USE struct error *hooks_commit(struct program *program);

/* A watchpoint. */
MUST_USE struct error *hook_watch(struct hook *hook, struct debug_slot range);

/* Makes the stopped thread `only_tid` go by single instructions, with a hit after each. */
MUST_USE struct error *hook_follow_steps(struct hook *hook);

/* Gives the verdict of a hit that was kept, and ends it. */
static inline void hook_release(struct hit *hit)
{
    hit->release(hit);
}

/* No hit comes after this. Accepts one that is not inserted. */
void hook_remove(struct hook *hook);

static inline bool hook_is_inserted(const struct hook *hook)
{
    return hook->on_loop || hook->jump;
}

static inline void hook_code_free(struct hook_code *code)
{
    buffer_free(&code->conditions);
    buffer_free(&code->collection);
}

#define AUTO_HOOK_CODE CLEANUP(hook_code_free)

/* For a hit that hurries: whether its time is up. */
static inline bool hit_is_overdue(const struct hit *hit)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - hit->busy_ns >= HOOK_HASTE_WORK_MS * NS_PER_MS ||
           clock_ns(CLOCK_MONOTONIC) - hit->time_ns >= HOOK_HASTE_WAIT_MS * NS_PER_MS;
}
