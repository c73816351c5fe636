/* Heirs: processes that have a program's jumps and channel, as they were forked from it and have
 * not called exec. Its probes are off in them. */
#pragma once

#include "stub/session/model.h"

/* Appends their ids (pid_t), but for those that the session has programs of, and children of vfork.
 */
void heirs_list(const struct program *program, UT_array *pids);

/* The rest is for this folder alone. */

/* Appends those that have this id in their own namespace, of which each may have another. The id
 * comes from the target, and so is checked. */
void heirs_find(const struct program *program, pid_t inner_pid, UT_array *pids);

/* Tells the front end of it, unless the session has a program of it already. */
void heir_announce(struct program *program, pid_t pid);

/* Whether it runs in its parent's very memory. */
bool heir_shares_memory(const struct program *program, pid_t pid);
