/* A target's memory as it really is, traps included. It needs no stopped thread, and is safe on
 * any of dwstub's threads. A descriptor stays with one address space, even across an exec. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A descriptor for the memory that thread `tid` runs in; -1 and errno on failure. */
int memory_open(pid_t tid);

/* Each returns how many leading bytes it moved. Writes pass through page protections. */
size_t memory_read(int fd, uint64_t address, void *bytes, size_t size);
size_t memory_write(int fd, uint64_t address, const void *bytes, size_t size);

/* These keep to page protections, as the program itself must, and are faster for many pages. */
size_t memory_read_as_program(pid_t tid, uint64_t address, void *bytes, size_t size);
size_t memory_write_as_program(pid_t tid, uint64_t address, const void *bytes, size_t size);
