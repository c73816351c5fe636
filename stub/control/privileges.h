/* The kernel starts a set-user-id program, or one with capabilities, without its privileges if the
 * tracer lacks CAP_SYS_PTRACE. Such a program has run nothing at its exec's stop, so it can be made
 * to exec itself once more as it is released. */
#pragma once

#include "stub/control/model.h"

/* The rest is for run control alone. */

/* At an exec: sets `lacks_privileges`. */
void privileges_note_exec(struct process *process);

/* For a stopped thread that is about to be released. */
void privileges_regain(struct thread *thread);
