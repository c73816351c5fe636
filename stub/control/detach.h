/* How a process leaves control: by a detach or by a kill. Every way of ending comes through here.
 */
#pragma once

#include "stub/control/model.h"

void kill_begin(struct process *process);

/* What a process does on each turn, in each of these phases. Each may free it. */
void advance_detach(struct process *process);
void advance_escort(struct process *process);
void advance_kill(struct process *process);
void advance_hidden(struct process *process);

/* Whether a thread must stay traced after a detach, to finish what it is in the middle of. */
bool thread_has_errand(const struct thread *thread);

/* Whether an ending has done all that it can do soon. */
bool process_is_let_go(const struct process *process);

/* Whether all that is left of an ending is to wait for threads that may never wake. */
bool process_is_abandoned(const struct process *process);
