/* What a probe costs each thread, for those that have a `max_overhead`. */
#pragma once

#include "stub/session/probe.h"

/* Call the first before the worker looks at a hit, and give its result to the second afterwards. A
 * probe that is over its limit is removed on a later turn of the worker's loop. */
uint64_t overhead_begin(const struct probe *probe);
void overhead_charge(struct probe *probe, const struct hit *hit, uint64_t start_ns);

/* The same for a cost that is known, at a time on the monotonic clock. */
void overhead_add(struct probe *probe, pid_t tid, uint64_t time_ns, uint64_t cost_ns);

void overhead_forget(struct probe *probe);
