/* What run control tells its client. An event names threads by id, since they may be gone. */
#pragma once

#include <sys/types.h>

#include "stub/linux/host.h"

enum event_kind {
    EVENT_NONE,

    EVENT_STOPPED,     /* By thread_request_stop, an attach or a launch. */
    EVENT_INTERRUPTED, /* By control_interrupt. No signal was sent. */
    EVENT_SIGNAL,
    EVENT_BREAKPOINT, /* A breakpoint or watchpoint voted to stop. */
    EVENT_STEPPED,
    EVENT_SYSCALL_ENTRY,
    EVENT_SYSCALL_RETURN,
    EVENT_PROCESS_EXITED,

    /* These come only if the policy asks for them. */
    EVENT_FORK, /* Unasked, the child is cleaned of traps and let go. */
    EVENT_VFORK,
    EVENT_VFORK_DONE,
    EVENT_EXEC, /* Every breakpoint of the process has been released. */
    EVENT_CLONE,
    EVENT_THREAD_STARTED,
    EVENT_THREAD_EXITED,
    EVENT_NOTHING_RESUMED, /* The last thread that the client let run has exited. */
    EVENT_DETACHED_EXITED, /* A launched program ended after it was detached. */
};

#define EVENT_BIT(kind) (1U << (kind))

struct event {
    enum event_kind kind;
    pid_t pid, tid;

    int signal;                 /* EVENT_SIGNAL, in Linux's numbers. */
    int status;                 /* The exit events: a wait status. */
    uint64_t syscall;           /* The system call events. */
    pid_t child_pid, child_tid; /* EVENT_FORK, EVENT_VFORK and EVENT_CLONE. */

    /* EVENT_BREAKPOINT, and an EVENT_STEPPED that ended on a breakpoint that voted to stop. The
     * first is also set for the SIGSEGV of a breakpoint in memory that cannot be executed. */
    bool at_breakpoint;
    enum breakpoint_type breakpoint_type;
    uint64_t breakpoint_address; /* For a watchpoint, an address inside its range. */
};

/* The signal that the program is to get for the event, or 0. A breakpoint's fault is the client's
 * own affair; a real one would come again. */
static inline int event_signal(const struct event *event)
{
    return event->kind == EVENT_SIGNAL && !event->at_breakpoint ? event->signal : 0;
}
