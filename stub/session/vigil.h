/* Processes that stay traced but run as if they did not, while something on the loop watches them.
 * Their forks, execs and signals are seen to on the loop, so none ever waits for the worker. */
#pragma once

#include "stub/session/model.h"

struct vigil;

/* All are called on the loop. The first two may be NULL. */
struct vigil_ops {
    /* A process runs a program from the first call to the second: until an exec, its exit, or the
     * vigil's end. */
    void (*began)(struct vigil *vigil, struct process *process);
    void (*ended)(struct vigil *vigil, pid_t pid);

    /* A thread has stopped for a watched signal, or as the watcher asked. True leaves it so. */
    bool (*stopped)(struct vigil *vigil, struct thread *thread, const struct event *event);
};

/* It is embedded in its watcher, which sets the first four fields; the front end sets the fifth. */
struct vigil {
    struct session *session;
    const struct vigil_ops *ops;
    uint64_t watched_signals;
    bool follows_children;

    /* On the loop, of a process that tracing would change. The reason is a clause. */
    void (*has_let_go)(pid_t pid, const char *reason);

    /* For the worker to read. It is woken when they change. */
    atomic_uint living;
    atomic_bool first_has_exited;
    int first_status; /* A wait status, once that is so. */

    /* The loop's. */
    pid_t first_pid;
    struct control_client client;
    UT_array pids;
    struct loop_task ending;
    sem_t has_ended;
};

/* The process runs when these return. */
MUST_USE struct error *vigil_attach(struct vigil *vigil, pid_t pid);
MUST_USE struct error *vigil_launch(struct vigil *vigil, const struct launch *launch);

/* Lets every process go, with any signal that it has stopped for. No op is called afterwards, even
 * if dwstub has been asked to end. The exit of a launched program is still noted, so the vigil must
 * outlast the session. */
void vigil_end(struct vigil *vigil);

/* The rest is for the loop. */

void vigil_wake_worker(struct vigil *vigil);

/* Lets a thread that was left stopped run on, with its signal. Accepts one that has gone. */
void vigil_resume(struct vigil *vigil, pid_t tid);
