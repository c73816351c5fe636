/* Forked children. Each waits at its first instruction while the editor opens a session for it, and
 * runs on untraced if none comes. */
#pragma once

#include "stub/dap/editor.h"

/* Whether the editor is to hear of its program's forks. */
bool forks_are_followed(const struct editor *editor);

void forks_offer(struct editor *editor, pid_t child);

/* The editor has refused a `startDebugging`. */
void forks_take_refusal(struct editor *editor, const char *why);

/* Gives a child's session the program that its configuration names. */
MUST_USE struct error *forks_claim(struct editor *editor);

/* A child that was on offer has died. */
void forks_forget(struct dap_server *server, const struct program *program);

/* Whether any child is on offer or has a session. */
bool forks_remain(const struct dap_server *server);

/* Lets the first editor's session end, if that waited only for children that have now gone. */
void forks_check_end(struct dap_server *server);

/* Kills them all or lets them go, and ends their sessions. */
void forks_end(struct dap_server *server, bool kills);
