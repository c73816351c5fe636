/* Memory that a program is made to map, by a system call that one of its stopped threads runs. The
 * thread is then as it was, and no code is written.
 *
 * An error that is returned at once means that `operation` will not be called. It is
 * ERROR_UNSUPPORTED where this cannot be done safely, as under seccomp, which may kill for it. */
#pragma once

#include "stub/control/completion.h"

/* The address that was mapped, for `operation` when it is given the process. */
uint64_t injection_result(void);

/* `protection` is mmap's. */
MUST_USE struct error *process_map_memory(struct process *process, uint64_t size, int protection,
                                          struct operation *operation);
MUST_USE struct error *process_unmap_memory(struct process *process, uint64_t address,
                                            uint64_t size, struct operation *operation);

/* The rest is for run control alone. */

/* The address of one in the program's code, or 0. */
uint64_t process_find_syscall_instruction(const struct process *process);

/* Sets the registers, which must have been read, for that instruction to make this call. */
void thread_aim_at_syscall(struct thread *thread, uint64_t instruction, uint64_t number,
                           const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);

/* Handles the stop of a thread that is running an injected system call; false for any other. */
bool injection_take_stop(struct thread *thread, const struct stop *stop);
void injection_abandon(struct thread *thread);
