/* A process's memory, as its clients see it. */
#pragma once

#include "stub/control/model.h"

/* Reads memory without dwstub's traps, whether or not threads run. Returns how many leading bytes
 * it could read. */
size_t process_read_memory(struct process *process, uint64_t address, void *bytes, size_t size);

/* Writes memory, keeping the traps. A write that cannot be done whole changes nothing. */
MUST_USE struct error *process_write_memory(struct process *process, uint64_t address,
                                            const void *bytes, size_t size);

/* Reads a process's memory from another thread of dwstub, hiding the traps that it had when the
 * reader was made. It stays usable, though its reads may fail, after the process has gone. */
struct memory_reader *process_open_reader(struct process *process);

/* The same for a process that is not traced, by any of its threads. */
struct memory_reader *memory_reader_open(pid_t tid);

/* Has it hide the trap of a breakpoint that was inserted since. */
void memory_reader_hide(struct memory_reader *reader, const struct breakpoint *breakpoint);

size_t memory_reader_read(struct memory_reader *reader, uint64_t address, void *bytes, size_t size);

/* Whether the address space has gone, by an exit or an exec. */
bool memory_reader_is_over(const struct memory_reader *reader);

/* Accepts NULL. */
void memory_reader_free(struct memory_reader *reader);
