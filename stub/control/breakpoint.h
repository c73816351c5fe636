/* Breakpoints and watchpoints. Whoever wants one embeds a struct breakpoint in an object of its
 * own. Any number may share an address; at a hit each votes, and one vote stops the thread. */
#pragma once

#include "stub/linux/host.h"

struct breakpoint;
struct process;
struct thread;

struct breakpoint_ops {
    /* Called exactly once each time that a thread arrives, with that thread stopped and, for a
     * breakpoint, its PC at the address. True stops it with EVENT_BREAKPOINT. Other threads may be
     * running. It may insert and remove breakpoints, this one included. */
    bool (*hit)(struct breakpoint *breakpoint, struct thread *thread);

    /* Called when the breakpoint has left the program, by breakpoint_remove or because of an
     * exec, exit or detach. It frees the owner's object, if need be. May be NULL. */
    void (*release)(struct breakpoint *breakpoint);

    /* A new breakpoint like this one for the child of a reported fork, not yet inserted. Where
     * this is NULL, children do not get one. */
    struct breakpoint *(*inherit)(const struct breakpoint *breakpoint);

    bool outlasts_detach; /* Its owner is run control, which keeps the thread that needs it. */
};

struct breakpoint {
    const struct breakpoint_ops *ops;
    enum breakpoint_type type;
    uint64_t address; /* Without the Thumb bit. */
    uint64_t size;    /* Bytes watched. For a breakpoint the trap's kind, or 0 for the default. */

    /* Run control's. */
    struct site *site;       /* Software breakpoints belong to an address space. */
    struct process *process; /* The others belong to a process. */
    struct breakpoint *prev, *next;
    uint64_t last_vote;
};

/* Works while threads run, and covers threads born later. After an error nothing has changed, and
 * `release` is not called. */
MUST_USE struct error *breakpoint_insert(struct process *process, struct breakpoint *breakpoint);

/* Takes a breakpoint out and releases it, if it is inserted. Memory that no longer holds its trap,
 * as after a dlclose, is left alone. */
void breakpoint_remove(struct breakpoint *breakpoint);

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
