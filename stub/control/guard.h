/* Surviving dwstub's own death.
 *
 * The process that the user started becomes a guard, and its child, in another process group, does
 * the tracing. The guard passes on SIGTERM, SIGINT, SIGHUP and SIGQUIT, and exits as the child
 * does. If the guard is killed, the child gets SIGTERM. If the child crashes, its handler repairs
 * the targets from the journal; if it is killed outright, the guard tries the same. */
#pragma once

#include "base/error.h"
#include "stub/io/loop.h"

/* Returns only in the child. Call it once, before any thread or loop exists. A child that will
 * read from the user's terminal needs `reads_terminal`, as it is not in the foreground. */
MUST_USE struct error *guard_start(bool reads_terminal);

enum {
    GUARD_WAKE_SIGNAL = SIGURG /* Wakes the watching loop; any other thread must block it. */
};

/* The signals that ask dwstub to end. */
struct termination {
    int signal; /* The last one received, or 0. */

    struct loop_signal wake;
};

/* From now on they only set `termination->signal`; the caller's loop should then end and call
 * control_free. If that takes over a second, the targets are rescued as after a crash.
 * `termination` must last as long as the loop. */
void guard_watch_termination(struct loop *loop, struct termination *termination);

/* For a loop that ends before dwstub does: those signals act as they did before the watch, and one
 * that has been received ends dwstub now. */
void guard_unwatch_termination(void);

/* Ends dwstub as that signal would, whether or not it is blocked or handled. */
_Noreturn void guard_die_of(int number);
