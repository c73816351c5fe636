/* The client's breakpoints, as the rest of the server needs to know them. */
#pragma once

#include "stub/rsp/server.h"

bool client_has_breakpoint_at_pc(struct thread *thread);

/* Removes them all, but for the persistent ones. */
void client_breakpoints_remove(struct process *process);

/* For a detach: keeps the dprintf commands that the client asked to outlive it, until the next
 * client comes. False if there are none. */
bool client_breakpoints_persist(struct process *process);
void client_breakpoints_forget_persistent(struct control *control);
