/* Starting a program under ptrace. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct launch {
    const char *program;    /* Looked for in the current directory, then on PATH. */
    char *const *arguments; /* After the program's name, up to a NULL; may be NULL. */
    const char *shell_text; /* Further arguments, for the shell to split and expand; may be NULL. */
    char *const *wrapper;   /* A command that execs the rest of its arguments; may be NULL. */
    char *const *environment; /* NULL for dwstub's own. */
    const char *directory;    /* NULL for dwstub's own. */
    bool with_shell;          /* Through $SHELL, where the machine has one. */
    bool disable_randomization;

    /* In the process group that the user started, where the terminal's signals reach it. Otherwise
     * it gets a group of its own. */
    bool in_users_group;
    bool outlives_dwstub; /* At the end it is detached, not killed. */

    /* What becomes its stdin, stdout and stderr; NULL for dwstub's own three. */
    const int *standard_fds;
};

struct spawned {
    pid_t pid;
    unsigned exec_count; /* The program starts at this exec: a shell and a wrapper come first. */
    int report_fd;       /* For spawn_explain_exit; the caller closes it. */
};

/* Remembers the signal state, limits and group that programs inherit. Call it before dwstub
 * changes any. */
void spawn_remember_inheritance(void);

/* Forks a child that is seized and on its way to its first exec. */
MUST_USE struct error *spawn(const struct launch *launch, struct spawned *spawned);

/* Why the child ended with wait status `status` before the program started. */
MUST_USE struct error *spawn_explain_exit(const struct spawned *spawned, int status);

/* If the user started dwstub in the foreground of a terminal, puts the group of the program `pid`
 * there, so that it can read; 0 takes the terminal back. SIGTTOU must be ignored. */
void spawn_give_terminal(pid_t pid);
