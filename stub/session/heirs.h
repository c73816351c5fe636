/* Heirs: processes that have a program's jumps and channel, as they were forked from it and have not
 * called exec. Its probes are off in them. */
#pragma once

#include "stub/session/model.h"

/* Appends their ids (pid_t), but for those that the session has programs of, and children of vfork.
 */
void heirs_list(const struct program *program, UT_array *pids);

/* The rest is for this folder alone. */

/* The one with this id in its own namespace, or 0. The id comes from the target, and so is checked.
 */
pid_t heirs_find(const struct program *program, pid_t inner_pid);

/* Whether it runs in its parent's very memory. */
bool heir_shares_memory(const struct program *program, pid_t pid);
