/* Where gdb and lldb read the same protocol differently. Handlers ask the client's dialect, never
 * which client it is. */
#pragma once

#include "protocol/rsp/cursor.h"
#include "stub/control/event.h"

struct client;

struct dialect {
    /* Signal numbers, to and from Linux's. The second gives -1 for one that Linux lacks. */
    unsigned (*signal_to_client)(int number);
    int (*signal_from_client)(uint64_t number);

    int interrupt_signal; /* What a stop for Ctrl-C is reported as. */
    int arrival_signal;   /* Likewise for a program that has just come under control. */

    /* Appends the fields of a stop reply that say why the thread stopped. */
    void (*add_stop_reason)(struct client *client, struct buffer *out, const struct event *event);

    bool takes_all_stops;     /* One stop reply tells of every thread that has stopped. */
    bool expects_kill_reply;  /* 'k' is answered with an exit. */
    bool kills_to_quit;       /* It cannot tell that a process was running before it came. */
    bool invents_a_thread;    /* It takes an empty thread list for one thread, and "OK" for none. */
    bool takes_main_link_map; /* A library list may have the attribute main-lm. */
    bool probes_binary_reads; /* "x0,0" asks for replies to 'x' without their leading 'b'. */
    bool forgets_call_restart;     /* It moves the PC of a thread in a system call, and no more. */
    bool any_stop_ends_interrupt;  /* It does not expect a further stop for its Ctrl-C. */
    bool wants_read_watch_widened; /* Where reads alone cannot be watched, accesses will do. */
};

/* A client starts with gdb's. lldb is known by QThreadSuffixSupported, whose success is also what
 * makes it change to Linux's signal numbers. */
extern const struct dialect gdb_dialect, lldb_dialect;
