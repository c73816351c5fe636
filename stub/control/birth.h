/* New threads and processes. A child's first stop is left among the early stops, for collect(). */
#pragma once

#include "stub/control/model.h"

/* The parent has stopped at a clone, a fork or a vfork. */
void handle_birth(struct thread *parent, enum stop_kind kind);

/* For a process that execs or ends. A thread that is killed in a fork never reports the child,
 * which still has the traps; this cleans such children and lets them go. */
void release_orphans(struct process *parent);
