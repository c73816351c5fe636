/* The scheduler's counts, which tell cheaply whether a thread has run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct run_time {
    uint64_t nanoseconds; /* While it runs, this is behind by up to a tick. */
    uint64_t turns;       /* How often it has been given a processor. */
};

/* A descriptor for run_time_read; -1 on failure. */
int run_time_open(pid_t tid);

/* False if the thread has gone, or the kernel keeps no such counts. */
bool run_time_read(int fd, struct run_time *time);

/* The sum of `nanoseconds` over all the threads that a process has had; 0 on failure. */
uint64_t run_time_of_process(pid_t pid);
