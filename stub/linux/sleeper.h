/* Looking at a thread that sleeps in a system call, without waking it. */
#pragma once

#include "stub/linux/blocked.h"

struct sleeper {
    struct syscall call;
    bool is_fragile; /* See blocked_call_is_fragile. */
    uint64_t timeout_ns;

    /* Set by sleeper_watch. */
    uint64_t switches;
    pid_t inner_tid;
    unsigned processor;
    uint64_t since_ns; /* On the scheduler's clock for that processor; 0 if unknown. */
};

/* False unless the thread is asleep in a system call. */
bool sleeper_look(const struct caller *caller, struct sleeper *sleeper);

/* Looks again, and notes what the rest need. False as before. */
bool sleeper_watch(pid_t tid, struct sleeper *sleeper);

/* Whether the thread has not run since then. */
bool sleeper_is_still(pid_t tid, const struct sleeper *sleeper);

/* For a thread that has since been woken and stopped: at least how long ago it fell asleep. */
uint64_t sleeper_slept_ns(pid_t tid, const struct sleeper *sleeper);
