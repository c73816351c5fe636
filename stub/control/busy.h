/* Busy sites: traps that many threads pass, as their conditions are false. A window can stand in
 * for one. It tests the conditions in the program, and traps only where one may hold; the site then
 * has its own trap again, until it has been busy anew. For owners that only read the thread, as a
 * dprintf does, it leaves a record instead. */
#pragma once

#include "stub/control/windows.h"

/* The conditions of the site at `address`, as a run of programs; false unless it has owners and
 * each of them has some. */
bool site_gather_conditions(const struct space *space, uint64_t address, struct buffer *programs);

/* The same for what they read, if each can do with a record. */
bool site_gather_collection(const struct space *space, uint64_t address, struct buffer *programs);
void site_replay(const struct space *space, uint64_t address, struct agent_target *target);

/* Once that window is open: moves the threads that have had their hit there past its test. */
void site_let_voters_pass(struct process *process, uint64_t address, const struct window *window);

/* Whether the window could stand in for the site at `address` of a settled process. */
bool site_can_be_served(struct process *process, uint64_t address, const struct window *window);

/* Takes its trap out, for a window that is about to be opened, or gives it back. */
void site_set_served(struct space *space, uint64_t address, bool is_served);
bool site_is_served(const struct space *space, uint64_t address);

/* The rest is for run control alone. */

/* After the owners of a site have voted. */
void busy_note_hit(struct site *site, struct thread *thread, bool stops);

/* If the thread has run a trampoline's trap: closes the window, puts the thread at the site, and
 * gives that address. Else 0. */
uint64_t busy_take_trap(struct thread *thread);

/* For a thread that is about to be resumed. By the time that a signal's handler returns, nobody may
 * be there for a trampoline's trap, so it leaves that trampoline first. */
void busy_prepare_signals(struct thread *thread);
