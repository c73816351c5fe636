/* Run control: every traced process, driven from the event loop.
 *
 * The core is non-stop and has no current thread. A client says what it wants of each thread and
 * takes events; all-stop is a policy on top. No call here waits. All of it belongs to the thread
 * that runs the loop, and there can be only one control in a process, since it reaps all children.
 */
#pragma once

#include "stub/control/breakpoint.h"
#include "stub/control/process.h"
#include "stub/linux/ptrace.h"

#define ALL_SIGNALS UINT64_MAX

/* What the client wants. It may change at any time. */
struct policy {
    bool all_stop;            /* Before an event is reported, every thread is stopped. */
    unsigned events;          /* An EVENT_BIT for each optional event. */
    uint64_t quiet_signals;   /* Delivered without a report. */
    uint64_t dropped_signals; /* Not passed on if they are pending at a detach. */
    bool obeys_job_control;   /* SIGSTOP and its kin stop the program, as if it were not traced. */
    bool rewinds_foreign_traps; /* A trap that is not dwstub's is a breakpoint, not a SIGTRAP. */

    /* Where watchpoints trap before the access, as on ARM, their owners are asked after it. */
    bool finishes_watched_accesses;
};

/* The program runs as if it were not traced. A new control has this policy. */
#define POLICY_UNATTENDED \
    ((struct policy){ .quiet_signals = ALL_SIGNALS, .obeys_job_control = true })

struct control_client {
    /* Called on each turn on which control_next_event has something to give. */
    void (*events_ready)(struct control_client *client);
};

struct control {
    /* For the client to set. */
    struct policy policy;
    struct control_client *client; /* Without one, events wait. */
    bool read_only;       /* No writes, kills or invented signals; breakpoints only in code. */
    bool detach_on_kill;  /* process_kill detaches from an attached process. */
    uint64_t patience_ns; /* How long to wait for a thread in uninterruptible sleep to stop. */

    /* A thread whose system call a stop would disturb is left asleep by an attach, a pause and a
     * detach. It stays traced until it next stops, or until the loop's thread exits. */
    bool spares_sleepers;
    bool only_looks; /* No trap will be placed, so an attach can do without escorted threads. */

    struct loop *loop;

    /* Run control's. */
    struct process *processes;
    struct thread *threads; /* By tid. */
    struct thread *pending; /* Oldest event first. */
    struct thread *changed;
    struct stray *strays;
    UT_array exits;             /* struct event */
    UT_array detached_children; /* pid_t */
    UT_array completions;       /* struct completion */
    bool client_waits;          /* It resumed something, and has had no event since. */
    bool holding_all;           /* All-stop is stopping everything for a report. */
    bool interrupt_requested;   /* And not yet given to a thread. */
    bool collecting;            /* Stops are being handled, so no thread or process may go away. */
    bool thread_left;           /* Since EVENT_NOTHING_RESUMED was last considered. */
    bool expects_stops;         /* Threads were interrupted, so they are worth collecting by tid. */

    uint64_t serial;
    struct loop_signal child_signal;
    struct loop_timer turn_timer, stall_timer, restart_timer, escort_timer;
};

struct control *control_new(struct loop *loop);

/* Ends every process, running the loop until that is done: kills those that were launched, unless
 * they outlive dwstub, and detaches from the rest. Never call it from a loop callback. */
void control_end_processes(struct control *control);

/* Whether threads that were detached have yet to finish a call, which needs the loop to run. */
bool control_is_escorting(const struct control *control);

/* Ends every process first. Any escorting that is left becomes the guard's afterwork. */
void control_free(struct control *control);

/* Each ends with all threads stopped and INTENT_STOP, or with an error and the target as it was.
 * An error that is returned at once means that `operation` will not be called. */
MUST_USE struct error *control_launch(struct control *control, const struct launch *launch,
                                      struct operation *operation);
MUST_USE struct error *control_attach(struct control *control, pid_t pid,
                                      struct operation *operation);

/* The work goes on, but `operation` will not be called. */
void control_forget_operation(struct control *control, const struct operation *operation);

/* The same, with `heir` called in its place. */
void control_replace_operation(struct control *control, const struct operation *operation,
                               struct operation *heir);

/* Each gives NULL unless there is such a visible one. */
struct process *control_find_process(const struct control *control, pid_t pid);
struct thread *control_find_thread(const struct control *control, pid_t tid);

/* The first visible process after `process`, or the first of all for NULL; NULL at the end. */
struct process *control_next_process(const struct control *control, const struct process *process);

#define FOR_EACH_PROCESS(process, control)                                       \
    for (struct process *process = control_next_process(control, NULL); process; \
         process = control_next_process(control, process))

/* Takes the next event, if there is one: exits first, then a stepping thread's, then the oldest.
 * Its thread's intent, and under all-stop every thread's, becomes INTENT_STOP. */
bool control_next_event(struct control *control, struct event *event);

/* After an all-stop event: reports, as their `last_event`, the breakpoints and signals that the
 * process's other threads met before they were stopped. */
void control_take_simultaneous_stops(struct control *control, pid_t pid);

/* Under all-stop, asks for an event although no thread was resumed: a process may have died. */
void control_await_event(struct control *control);

/* Makes one resumed thread report EVENT_INTERRUPTED, whatever the program does with SIGINT. */
void control_interrupt(struct control *control);

/* Sets every intent to INTENT_STOP, without events. The threads stop over the next turns. */
void control_stop_all(struct control *control);

/* Whether a thread or process has exited, or is exiting, and the client has yet to hear of it. */
bool control_has_exit_to_report(const struct control *control);

/* Whether a program that was launched and then detached is still running. */
bool control_has_detached_children(const struct control *control);

/* Drops the exit event of a process that ended unseen; false if there is none. */
bool control_discard_exit(struct control *control, pid_t pid);

/* Undoes what a client that has gone asked for: steps, stop requests, caught system calls, the
 * policy and unreported events. Threads that ran go on running, and the others stay stopped. Its
 * breakpoints are for the caller to remove. */
void control_reset_client(struct control *control);

/* In read-only mode, an ERROR_DENIED that reads "cannot ACTION: …". */
MUST_USE struct error *control_check_writable(const struct control *control, const char *action);
