/* Busy sites: traps that many threads pass, as their conditions are false. A window can stand in
 * for one. It tests the conditions in the program, and traps only where one may hold; the site then
 * has its own trap again, until it has been busy anew. */
#pragma once

#include "stub/control/windows.h"

/* The conditions of the site at `address`, as a run of programs; false unless it has owners and
 * each of them has some. */
bool site_gather_conditions(const struct space *space, uint64_t address, struct buffer *programs);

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
