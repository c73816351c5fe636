/* Filling in a snapshot from a process under run control, on the event loop's thread. */
#pragma once

#include "stub/control/control.h"
#include "stub/snapshot/snapshot.h"

enum {
    SNAPSHOT_MAX_STACK = 64 << 20,      /* Of each thread. */
    SNAPSHOT_MAX_ODD_STACK = 256 << 10, /* Of one that the program made, whose end is unknown. */
    SNAPSHOT_MAX_TOTAL = 1 << 30,
};

/* Has it read the process's memory, without the traps that are there now. Threads may be running.
 */
void snapshot_bind(struct snapshot *snapshot, struct process *process);

/* Empties it, binds it to a settled process, and reads the mappings. Unless the process
 * `stays_stopped`, the threads that are added bring the used part of their stacks. */
void snapshot_begin(struct snapshot *snapshot, struct process *process, bool stays_stopped);

/* Adds threads of a settled process, and takes them out of `tids` (pid_t). A sleeper that wakes
 * meanwhile is stopped and stays in `tids`, for when the process has settled again. */
void snapshot_add_threads(struct snapshot *snapshot, struct process *process, UT_array *tids);

/* Each adds one thread while the others may run, and leaves the copies unsorted. The first is for
 * one that sleeps in a system call and is not to be woken; false, with nothing added, if it does
 * not. */
bool snapshot_add_asleep(struct snapshot *snapshot, const struct thread *thread);
void snapshot_add_stopped(struct snapshot *snapshot, struct thread *thread,
                          bool with_all_registers);

/* The general registers of a stopped thread, with any others that run control has read. */
struct snapshot_thread snapshot_thread_of(struct thread *thread);

/* For a snapshot of a process that stays stopped, on any thread: copies its stacks after all. */
void snapshot_copy_stacks(struct snapshot *snapshot);
