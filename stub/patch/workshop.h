/* Trampolines for patches. One that an area has already is used again, so that probing the same
 * places again and again does not grow the process. Nothing leads to a new one yet, so it can be
 * written while the process runs. */
#pragma once

#include "stub/patch/patcher.h"

/* It can be used for as long as the patches last, and the process runs the same program. */
struct workshop *workshop_new(struct process *process, uint64_t channel, const UT_array *patches);

/* Accepts NULL. */
void workshop_free(struct workshop *workshop);

/* Each does up to `steps` more of the work, of which each patch takes two. The first is for a
 * process that is settled. The second is for one that runs, and is false once the rest needs a
 * pause.
 */
struct outcome workshop_work_in_pause(struct workshop *workshop, size_t steps);
bool workshop_work_ahead(struct workshop *workshop, size_t steps);

/* For a settled process: takes the system calls out of the routines, or puts them back. A thread
 * that has already seen that it may make one is then stopped short of it too. */
void workshop_mute_routines(const struct workshop *workshop, bool mutes);

/* One (const struct trampoline *) for each patch; NULL until all the work has been done. */
const UT_array *workshop_result(const struct workshop *workshop);
