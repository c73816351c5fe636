/* gdb numbers signals in its own way, the same for every system. Linux's numbers are the same on
 * all the architectures that dwstub serves. Zero means "no signal" in both. */
#pragma once

#include <stdint.h>

enum {
    LINUX_SIGNAL_MAX = 64,
    GDB_SIGNAL_UNKNOWN = 143,
};

/* GDB_SIGNAL_UNKNOWN for one that gdb has no number for: SIGSTKFLT. */
unsigned signal_to_gdb(int linux_number);

/* -1 for one that Linux lacks. GDB_SIGNAL_UNKNOWN gives SIGSTKFLT, so that it can be passed on. */
int signal_from_gdb(uint64_t gdb_number);
