/* Breakpoints and watchpoints. Whoever wants one embeds a struct breakpoint in an object of its
 * own. Any number may share an address; at a hit each votes, and one vote stops the thread. */
#pragma once

#include "stub/control/space.h"

/* Works while threads run, and covers threads born later. After an error nothing has changed, and
 * `release` is not called. */
MUST_USE struct error *breakpoint_insert(struct process *process, struct breakpoint *breakpoint);

/* Takes a breakpoint out and releases it, if it is inserted. Memory that no longer holds its trap,
 * as after a dlclose, is left alone. */
void breakpoint_remove(struct breakpoint *breakpoint);

/* For when its conditions are about to change. */
void breakpoint_note_change(const struct breakpoint *breakpoint);

/* Whether it is in a program now. */
static inline bool breakpoint_is_inserted(const struct breakpoint *breakpoint)
{
    return breakpoint->site || breakpoint->process;
}

/* The inserted breakpoint with the ops, type and address of `like`, and for a watchpoint its size;
 * or NULL. */
struct breakpoint *breakpoint_find(struct process *process, const struct breakpoint *like);

/* Calls `visit`, which must not insert or remove any, for each breakpoint of the process. */
void breakpoint_visit_all(struct process *process, void (*visit)(struct breakpoint *, void *),
                          void *context);

/* Removes every breakpoint of the process that has these ops. */
void breakpoint_remove_all(struct process *process, const struct breakpoint_ops *ops);

/* The rest is for run control alone. */

/* Calls the owners of the site, or of the debug registers that were `hit`. If one votes to stop,
 * fills in the event's breakpoint fields. */
void breakpoints_vote(struct site *site, struct thread *thread, struct event *event);
void watchpoints_vote(const struct debug_slots *hit, struct thread *thread, struct event *event);

/* Whether the breakpoint that voted for the thread's pending event, or its twin, is still there. */
bool breakpoint_event_stands(struct thread *thread);

void breakpoints_inherit(struct process *parent, struct process *child);

/* Removes the process's hardware breakpoints and watchpoints; with `software`, its space's too. */
void breakpoints_clear(struct process *process, bool software);
