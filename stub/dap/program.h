/* Starting and ending the program that a session debugs. */
#pragma once

#include "stub/dap/session.h"

/* Starts what session->configuration names, and answers the open request, now or later. An error
 * that is returned is for the caller to answer with. */
MUST_USE struct error *program_start(struct dap_session *session);

/* Kills the process or detaches from it, and then calls `done` with session->operation: at once, if
 * there is no process. The open request is deferred, for `done` to answer. */
void program_end(struct dap_session *session, bool kills,
                 void (*done)(struct operation *, struct process *, struct error *));

/* Reads the new program of a process that has called exec. */
MUST_USE struct error *program_follow_exec(struct dap_session *session, struct process *process);

/* Forgets the program, with the breakpoints and the step that were in it. */
void program_close(struct dap_session *session);

/* The same, for a session that is going: a launch or an attach that is under way is undone. */
void program_abandon(struct dap_session *session);
