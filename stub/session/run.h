/* Starting, running and ending the programs of a front end that leaves run control to its session.
 * Each function returns when the loop has done it. */
#pragma once

#include "stub/session/program.h"

/* Each gives a program that is PROGRAM_STOPPED, and has no modules until program_load. From then on
 * its events come to session->ops. The attach also takes a process that is traced already. */
MUST_USE struct error *session_attach(struct session *session, pid_t pid, struct program **program);
MUST_USE struct error *session_launch(struct session *session, const struct launch *launch,
                                      struct program **program);

/* The same for a process whose events go elsewhere, or come already. */
MUST_USE struct error *program_open_traced(struct session *session, pid_t pid,
                                           enum program_state state, struct program **program);

void session_set_policy(struct session *session, struct policy policy);

/* As control_reset_client. */
void session_reset_client(struct session *session);

/* Lets every stopped thread run on, with any signal that it reported. */
void program_resume(struct program *program);

/* Whether the event is the start of LeakSanitizer's check, which a probe with traps is told of. If
 * so, the program's sleeping threads are stopped, so that a detach leaves none of them traced. */
bool program_starts_leak_check(struct program *program, const struct event *event);

/* Asks for an EVENT_STOPPED. */
void program_interrupt(struct program *program);

/* Both accept a process that has gone, and leave its program open. */
MUST_USE struct error *session_detach(struct session *session, pid_t pid);
MUST_USE struct error *session_kill(struct session *session, pid_t pid);

MUST_USE struct error *program_write(struct program *program, uint64_t address, const void *bytes,
                                     size_t size);

/* For a stopped thread of the snapshot's, which then fetches its registers anew. */
MUST_USE struct error *program_write_register(struct program *program, pid_t tid,
                                              const struct reg *reg, const void *bytes);

/* Sets a stopped thread's PC. A breakpoint that is there lies behind it. */
MUST_USE struct error *program_move_thread(struct program *program, pid_t tid, uint64_t pc);

/* The signal information of a thread's stop, in the host's layout. */
MUST_USE struct error *program_read_siginfo(struct program *program, pid_t tid, siginfo_t *info);
