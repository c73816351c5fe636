/* Waiting for a crash: a signal that is about to end a process with a core dump, or a fault whose
 * handler is about to exit. A fault from which the program recovers is none. */
#pragma once

#include "stub/session/vigil.h"

struct handled_fault {
    pid_t tid, pid;
    siginfo_t info;
    uint64_t pc;
    unsigned stops;   /* At the handler's system calls. */
    bool was_blocked; /* The signal has been seen blocked, as it is in most handlers. */
    UT_hash_handle hh;
};

/* A thread that is kept stopped, as it may have crashed. */
struct suspect {
    pid_t pid, tid;
    siginfo_t fatal;            /* si_signo is 0 if it is about to exit instead. */
    struct handled_fault fault; /* Its last one whose handler was not seen to return, or zeroed. */
    struct suspect *prev, *next;
};

struct crash_watch {
    struct vigil vigil;
    atomic_uint suspect_count;

    /* The loop's. */
    struct handled_fault *faults;
    struct suspect *suspects;
};

/* Then start and end it through its vigil. */
void crash_watch_init(struct crash_watch *watch, struct session *session, bool follows_children);

/* If a process has crashed: its program, held and with a snapshot in which *thread has the signal.
 * That takes effect at vigil_end. Else NULL; the worker is woken when it is worth asking again. */
struct program *crash_watch_take(struct crash_watch *watch, struct snapshot_thread **thread);
