/* Taking threads, processes and spaces out of the tables, with all that hangs on them. The program
 * is not touched. */
#pragma once

#include "stub/control/model.h"

/* The thread will not stop again: ends all that it was in the middle of. */
void thread_retire(struct thread *thread);
void thread_free(struct thread *thread);

/* With its threads. */
void process_free(struct process *process);

/* With the last user, releases every breakpoint and frees the space. */
void space_release(struct space *space);
