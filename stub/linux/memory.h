/* A target's memory as it really is, traps included. Reading needs no stopped thread, and is safe
 * on any of dwstub's threads. A descriptor stays with one address space, even across an exec. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

enum {
    MEMORY_PATCH_MAX_SIZE = 32 /* For memory_holds and memory_restore. */
};

/* A descriptor for the memory that thread `tid` runs in; -1 and errno on failure. */
int memory_open(pid_t tid);

/* Returns how many leading bytes it read. */
size_t memory_read(int fd, uint64_t address, void *bytes, size_t size);

/* Whether memory holds exactly these few bytes. */
bool memory_holds(int fd, uint64_t address, const uint8_t *bytes, size_t size);

/* What it takes to write code. By the boot option proc_mem.force_override, a kernel may allow that
 * only to the tracer of a thread that is alive, or even only while that thread is stopped. */
struct memory {
    int fd;
    pid_t tid; /* Such a thread. */
};

/* Writes through page protections, and returns how many leading bytes it wrote. */
MUST_USE size_t memory_write(struct memory *memory, uint64_t address, const void *bytes,
                             size_t size);

/* Writes `original` back if `ours` is still there; the program may have mapped something else.
 * False if `ours` may be left. Where the two are equal it writes nothing: gdb puts such a trap on
 * the stack, which a running thread may change between the look and the write. */
MUST_USE bool memory_restore(struct memory *memory, uint64_t address, const uint8_t *ours,
                             const uint8_t *original, size_t size);

/* These keep to page protections, as the program itself must, and are faster for many pages. */
size_t memory_read_as_program(pid_t tid, uint64_t address, void *bytes, size_t size);
size_t memory_write_as_program(pid_t tid, uint64_t address, const void *bytes, size_t size);
