/* What /proc says of a process's threads just before they are stopped: afterwards it would tell
 * only of the stop. */
#pragma once

#include "stub/snapshot/snapshot.h"

/* Start with a zeroed one. */
struct census {
    UT_array threads; /* struct counted_thread, by id */
};

/* Of the thread `only_tid`, or of all for 0. */
void census_take(struct census *census, pid_t pid, pid_t only_tid);

/* Puts the snapshot's threads in order, and gives them their names, inner ids and states, and the
 * reasons why some have no registers. */
void census_describe(const struct census *census, struct snapshot *snapshot);

void census_free(struct census *census);
