/* What a client asks of threads and processes. Nothing here waits: later turns do the rest. */
#pragma once

#include "stub/control/completion.h"

/* Whether read-only mode allows this; thread_resume checks it too. */
MUST_USE struct error *thread_check_resume(const struct thread *thread, struct resume resume);

/* Lets the thread run, from the loop's next turn. It passes a breakpoint that it has already hit
 * without hitting it again. A step that meets a signal reports it, quiet or not. */
MUST_USE struct error *thread_resume(struct thread *thread, struct resume resume);

/* Asks a resumed thread to stop: it reports EVENT_STOPPED, or an event that comes first. */
void thread_request_stop(struct thread *thread);

/* Reports entries to and returns from the `count` system calls given, or all where `count` is 0. */
void process_catch_syscalls(struct process *process, bool enabled, const uint64_t *numbers,
                            size_t count);

/* Resumes every thread whose intent is to stop, passing on any signal that it reported. */
void process_continue(struct process *process);

/* Lets the threads go on, before it returns. Also cancels a pause that is not ready yet. */
void pause_end(struct pause *pause);

/* Lifts all traps, clears debug registers, passes on pending signals and lets go. If the threads
 * are stopped, they are running again when it returns. A thread that is in the middle of a client's
 * function, or of a system call that a stop cut short, stays traced until that is over. `operation`
 * may be NULL. */
void process_detach(struct process *process, struct operation *operation);

/* No exit event is reported. `operation` may be NULL. */
MUST_USE struct error *process_kill(struct process *process, struct operation *operation);

/* Under all-stop, asks for an event although no thread was resumed: a process may have died. */
void control_await_event(struct control *control);

/* Makes one resumed thread report EVENT_INTERRUPTED, whatever the program does with SIGINT. */
void control_interrupt(struct control *control);

/* One that has lost to another event is otherwise reported after the next resumption. */
void control_forget_interrupt(struct control *control);

/* Undoes what a client that has gone asked for: steps, stop requests, caught system calls, the
 * policy and unreported events. Threads that ran go on running, and the others stay stopped. Its
 * breakpoints are for the caller to remove. */
void control_reset_client(struct control *control);
