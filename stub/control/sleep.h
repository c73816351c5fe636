/* Threads that are asleep when they are wanted still. A stop wakes a thread, and some system calls
 * cannot be resumed as if nothing had happened; so where it is enough that a thread does not run,
 * one that sleeps in such a call is left alone. */
#pragma once

#include "base/clock.h"
#include "stub/control/model.h"

/* A wait that would end no later than this for being begun again is not worth any trouble. */
#define HARMLESS_DELAY_NS (20 * NS_PER_MS)

/* Stops a THREAD_ASLEEP after all, and does nothing to any other. */
void thread_stop_sleeper(struct thread *thread);

/* The rest is for run control alone. */

/* Call it for a running thread that is about to be interrupted. If `may_spare`, it may become
 * THREAD_ASLEEP instead. */
void sleep_look(struct thread *thread, bool may_spare);

/* Takes every thread that was left asleep to be running, so that it is looked at anew. */
void sleepers_look_again(struct process *process);

/* The same for those that have been awake since. */
void sleepers_notice_waking(struct process *process);
