/* Threads and processes that exit, and execs, which end all threads but one. */
#pragma once

#include "stub/control/model.h"

void handle_exec(struct control *control, pid_t pid);

/* The thread's last stop, and then its status. */
void handle_exiting(struct thread *thread);
void handle_exit(struct thread *thread, int status);

/* The status of a process that is not traced: perhaps one that was launched and then detached. */
void handle_detached_exit(struct control *control, const struct stop *stop);
