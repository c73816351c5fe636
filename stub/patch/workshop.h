/* Trampolines for patches. One that an area has already is used again, so that probing the same
 * places again and again does not grow the process. */
#pragma once

#include "stub/patch/patcher.h"

/* Appends one (const struct trampoline *) for each of `patches`. The process must be settled. */
struct outcome workshop_provide(struct process *process, uint64_t channel, const UT_array *patches,
                                UT_array *trampolines);
