/* What a report of stacks says of a thread beside its frames: what it does, and what it waits for.
 */
#pragma once

#include "stub/present/lock_name.h"
#include "stub/present/output.h"
#include "stub/session/waits.h"

struct thread_report {
    struct program *program;
    const struct snapshot_thread *thread;
    struct wait wait;
    struct lock_name lock;
};

/* It lasts as long as the snapshot, and does not need `stack`, which is the thread's. */
struct thread_report thread_report_of(struct program *program, const struct snapshot_thread *thread,
                                      struct stack *stack);

/* Accepts a zeroed one. */
void thread_report_free(struct thread_report *report);

/* Its id, its name and any signal. */
void thread_report_add_title(struct output *output, const struct thread_report *report);

/* Whole lines, or nothing: the signal's cause, the state and the wait. */
void thread_report_add_lines(struct output *output, const struct thread_report *report);

/* As in "mutex to->lock in transfer (0x5588a0), which thread 12 holds". */
void thread_report_add_wait(struct output *output, const struct thread_report *report);

/* Writes all of it into the object that is open in `out`. */
void thread_report_write_json(struct buffer *out, const struct thread_report *report);
