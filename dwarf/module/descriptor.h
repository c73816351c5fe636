/* The C library's record of a thread, found in memory by the thread's id. It stands in for the
 * thread pointer, which a thread that was left asleep withholds. */
#pragma once

#include "dwarf/module/module.h"

/* The thread's pointer: the one that it came with, which may be 0, unless that was withheld. False
 * if it was, and no descriptor is found. */
bool descriptor_thread_pointer(struct modules *modules, const struct view_thread *thread,
                               uint64_t *pointer);

/* The function that the thread was created to run; 0 if that is not known. */
uint64_t descriptor_start_routine(struct modules *modules, const struct view_thread *thread);
