/* Slow work, such as reading debug information: which threads may do it, and how it is cancelled.
 *
 * Cancelled work does not unwind with errors. Loops end early and lookups find nothing, so the
 * results are worthless, and slow_work_end says so. Caches forget what such work put in them. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* One piece of work on one thread. Zero it, but for what you set. */
struct slow_work {
    atomic_bool cancelled; /* Any thread may set it. */
    bool local_only;       /* Someone waits who must not wait for the network. */

    uint64_t serial;
    bool was_cut_short;
};

/* From now on, slow_work_assert_allowed fails on this thread. For the event loop's. */
void slow_work_forbid(void);
void slow_work_assert_allowed(void);

/* Makes `work` this thread's. Outside any, work cannot be cancelled and may use the network. */
void slow_work_begin(struct slow_work *work);

/* ERROR_CANCELLED if the work was cut short: discard what it found, its own error included. */
MUST_USE struct error *slow_work_end(void);

/* Ends this thread's work, whatever came of it, and begins `work`, unless it is that already. */
void slow_work_switch(struct slow_work *work);

/* Whether to give up now. Cheap enough for any loop; once true, it stays so for this work. */
bool slow_work_cancelled(void);

/* The same as an ERROR_CANCELLED. */
MUST_USE struct error *slow_work_check(void);

bool slow_work_is_local_only(void);

/* This thread's work, or NULL. A new thread that helps with it is cancelled along with it. */
const struct slow_work *slow_work_current(void);
void slow_work_help(const struct slow_work *work);

/* For caches: a number for this thread's work, or 0; and whether that work ended cut short. */
uint64_t slow_work_serial(void);
bool slow_work_was_cut_short(uint64_t serial);

/* A call into a library that cannot be interrupted. It gets a thread of its own, so that waiting
 * for it can be. */
struct slow_call;

struct slow_call *slow_call_start(void (*run)(void *argument), void *argument);

/* Waits a few milliseconds at most. True, with `call` freed, if it has returned. */
bool slow_call_wait(struct slow_call *call);

/* Frees `call`, and has `release` called once it has returned, on either thread. */
void slow_call_abandon(struct slow_call *call, void (*release)(void *argument), void *argument);
