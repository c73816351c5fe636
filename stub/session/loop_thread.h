/* The loop of a command such as `stack` or `probe`, which itself runs as the worker.
 *
 * The loop gets a thread at the first call. That thread can leave again, which is the only way to
 * let go of a thread that was left asleep: the kernel detaches from it when its tracer exits. */
#pragma once

#include "stub/session/bridge.h"

/* What a request to terminate dwstub does, once the processes have been let go. */
enum on_termination {
    TERMINATION_KILLS,
    TERMINATION_CLOSES, /* The bridge closes, the worker wakes, and the command ends itself. */
};

/* The one bridge of this kind, with the calling thread as its worker. */
struct bridge *loop_thread_open(enum on_termination on_termination);

/* For when nothing is traced: ends the thread, unless it has to see a system call to its end. */
void loop_thread_rest(void);

/* The same for a command that goes on: a new thread takes the old one's place, if that is what it
 * takes. True once nothing is traced. */
bool loop_thread_release_sleepers(void);

/* Frees the worker. The loop ends every process, and any escorting is the guard's afterwork. */
void loop_thread_close(void);
