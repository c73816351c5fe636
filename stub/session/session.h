/* A session: the debug files, programs and probes that dwstub has, whichever front end asks.
 *
 * Front ends include this header, which brings in the others that have something for them. Unless a
 * function says otherwise it is for the worker (see bridge.h). */
#pragma once

#include "stub/session/background.h"
#include "stub/session/heirs.h"
#include "stub/session/libraries.h"
#include "stub/session/look.h"
#include "stub/session/loop_thread.h"
#include "stub/session/presence.h"
#include "stub/session/records.h"
#include "stub/session/run.h"

/* For a command, whose thread becomes the worker. Before it traces, call guard_start. */
struct session *session_new(enum on_termination on_termination);

/* Accepts NULL. */
void session_free(struct session *session);

/* For a server, on its loop's thread. The worker gets a thread of its own with the first task. */
struct session *session_new_for_server(struct control *control);
MUST_USE struct error *session_post(struct session *session, struct loop_task *task);

/* Also on that thread, but not from a callback: cancels the worker's tasks, ends every process,
 * runs the loop until the tasks are over, and frees the session. Accepts NULL. */
void session_end_for_server(struct session *session);

/* For a command that has been asked to end: turns the worker until its work is cancelled no more.
 */
void session_outlast_cancellation(struct session *session);

/* Says where files are looked for; NULL keeps what was last said. Call it before opening a
 * program. A change closes every program. */
void session_set_search(struct session *session, const struct file_search *search);

/* Forgets the program, and takes its hooks out. The process stays as it is. Accepts NULL. */
void session_close_program(struct program *program);

/* Removes every probe, and closes every program. */
void session_clear(struct session *session);

/* The program that runs in a process which is traced already: one that gdb controls, or one that
 * has just called exec. An earlier program of that process is closed, unless there is an error. */
MUST_USE struct error *session_bind(struct session *session, pid_t pid, enum program_state state,
                                    struct program **program);
