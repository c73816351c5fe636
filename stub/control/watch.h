/* Debug registers. A process has one plan for them, which each thread takes before it runs. */
#pragma once

#include "stub/control/model.h"

/* Fits the process's watchpoints, with `added` if it is not NULL, into debug registers. */
MUST_USE struct error *watch_plan(struct process *process, const struct breakpoint *added);

/* Brings a stopped thread's debug registers up to date, or turns them off. */
void watch_sync(struct thread *thread);
void watch_disable(struct thread *thread);

/* After a SIGTRAP: those of the thread's debug registers that it hit. */
struct debug_slots watch_find_hits(const struct thread *thread, const siginfo_t *info);
