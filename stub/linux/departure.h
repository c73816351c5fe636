/* The end of a process that is neither traced nor dwstub's child. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    STATUS_UNKNOWN = -1
};

/* A descriptor that turns readable then; -1 where the kernel gives none, which the rest accept. */
int departure_open(pid_t pid);

bool departure_is_over(int fd, pid_t pid);

/* Its wait status. Before Linux 6.15 that is unknown once its parent has collected it. */
int departure_status(int fd, pid_t pid);
