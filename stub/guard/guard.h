/* Surviving dwstub's own death.
 *
 * The process that the user started becomes a guard, and its child, in another process group, does
 * the tracing. The guard passes on SIGTERM, SIGINT, SIGHUP and SIGQUIT, continues the child if it
 * is stopped, and exits as the child does. If the guard is killed, the child acts as on SIGTERM. If
 * the child crashes, or gets another fatal signal, its handler repairs the targets from the
 * journal; if it is killed outright, the guard tries the same.
 *
 * A child that still has threads to look after when dwstub's work is done stays in the background,
 * without a guard. It is then called an escort. */
#pragma once

#include "base/error.h"
#include "stub/io/loop.h"

/* Returns only in the child. Call it once, before any thread or loop exists. A child that will
 * read from the user's terminal needs `reads_terminal`, as it is not in the foreground. */
MUST_USE struct error *guard_start(bool reads_terminal);

enum {
    GUARD_WAKE_SIGNAL = SIGURG,    /* Wakes the watching loop; any other thread must block it. */
    GUARD_PRESS_SIGNAL = SIGWINCH, /* Asks a thread that escorts to let go of all that it can. */
};

/* The signals that ask dwstub to end. */
struct termination {
    int signal; /* The last one received, or 0. */

    struct loop_signal wake;
};

/* From now on they only set `termination->signal`; the caller's loop should then end and call
 * control_free. If that takes over 1.4 s, the targets are rescued as after a crash.
 * `termination` must last as long as the loop. */
void guard_watch_termination(struct loop *loop, struct termination *termination);

/* For a loop that ends before dwstub does: those signals act as they did before the watch, and one
 * that has been received ends dwstub now. */
void guard_unwatch_termination(void);

/* For when dwstub comes to trace anything again. If it is ending, as a probe that takes its jumps
 * out is, the time that it has for that begins anew. */
void guard_note_first_process(void);

/* While this is on, a timer continues dwstub if it is stopped, even together with its guard: a
 * traced thread would wait for it at its next signal. */
void guard_stay_awake(bool is_on);

/* Ends dwstub as that signal would, whether or not it is blocked or handled. */
_Noreturn void guard_die_of(int number);

/* What may be left when a command is over: threads that cannot be released yet, such as one in a
 * function that a client called. */
struct afterwork {
    /* Does it for up to this long; true once it is done. */
    bool (*run)(struct afterwork *afterwork, uint64_t duration_ns);
};

/* For guard_finish. NULL withdraws it. */
void guard_leave_afterwork(struct afterwork *afterwork);

/* Waits until all output is written, and does the afterwork meanwhile. guard_finish does so too. */
void guard_await_output(void);

/* Call it before exiting with wait status `status`. If afterwork takes more than a moment, it goes
 * on in the background: the guard exits with that status, and this process becomes an escort. A
 * signal that asks an escort to end makes it rescue its threads, unless that would leave traps. */
void guard_finish(int status);

/* Tells other dwstubs whether the calling thread is only escorting, while its command goes on. */
void guard_show_escorting(bool is_escorting);

/* Whether thread `tid` is such a thread, or belongs to the escort of an earlier dwstub. */
bool guard_is_escort(pid_t tid);

/* Whether it belongs to any dwstub but this one, going by its name. */
bool guard_is_other_dwstub(pid_t tid);

/* Asks that escort to release the threads that no longer need it. With `at_any_cost`, asks it to
 * end, which cuts short a transfer that it is finishing. */
void guard_press_escort(pid_t tid, bool at_any_cost);
