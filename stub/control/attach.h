/* How a process comes under control: by a launch or by an attach. */
#pragma once

#include "stub/control/completion.h"

/* Each ends with all threads stopped and INTENT_STOP, or with an error and the target as it was.
 * An error that is returned at once means that `operation` will not be called. */
MUST_USE struct error *control_launch(struct control *control, const struct launch *launch,
                                      struct operation *operation);
MUST_USE struct error *control_attach(struct control *control, pid_t pid,
                                      struct operation *operation);

/* The rest is for run control alone. */

/* What a process does on each turn, in each of these phases. */
void advance_launch(struct process *process);
void advance_attach(struct process *process);

/* The thread of a process that is being launched has done an exec. */
void launch_count_exec(struct thread *thread);
