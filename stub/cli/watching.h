/* What `profile` and `catch` share: from PROCESSES or PROG to a vigil, and from that to the exit
 * status. `probe` starts and awaits PROG in the same way. */
#pragma once

#include "stub/cli/open.h"
#include "stub/session/vigil.h"

/* Attaches or launches, and says so in a line that begins with `verb`. End the vigil in any case.
 */
MUST_USE struct error *watching_begin(struct invocation *invocation, struct vigil *vigil,
                                      const char *verb);

/* False once every process has gone, or dwstub has been asked to end. */
bool watching_goes_on(const struct vigil *vigil);

/* After vigil_end: writes the output, waits for PROG and takes its status or says how the one
 * process ended, and closes the session. It takes over the command's error, and returns it. */
MUST_USE struct error *watching_finish(struct invocation *invocation, struct vigil *vigil,
                                       struct error *error);

/* A line on stderr, for a wait status. */
void watching_tell_exit(pid_t pid, int status);

/* How PROG is started. */
struct launch watching_launch_of(const struct invocation *invocation);

/* Turns the worker until PROG has exited; once dwstub has been asked to end, only for a moment. */
void watching_await_exit(struct session *session, const atomic_bool *has_exited);
