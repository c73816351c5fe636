/* A stopped thread's registers and signal information. Registers are cached until it resumes. */
#pragma once

#include "stub/control/model.h"

/* For reading only; NULL unless the thread is stopped. Register sets are fetched on first use. A
 * thread in a trampoline has the program's registers here, and gets them if any is written. */
struct regfile *thread_registers(struct thread *thread);

/* 0 unless the thread is stopped. */
uint64_t thread_pc(struct thread *thread);
uint64_t thread_sp(struct thread *thread);
uint64_t thread_pointer(struct thread *thread);

/* The signal information of the thread's stop, in the host's layout. */
MUST_USE struct error *thread_read_siginfo(struct thread *thread, siginfo_t *info);
MUST_USE struct error *thread_write_siginfo(struct thread *thread, const siginfo_t *info);

/* Gives a stopped thread the register sets that `saved` has loaded. */
void thread_restore_registers(struct thread *thread, const struct regfile *saved);

/* For dwstub's own moves. A client's go through edit.h, which may undo them. */
void thread_set_pc(struct thread *thread, uint64_t pc);

/* The rest is for run control alone. */

MUST_USE struct error *thread_check_stopped(const struct thread *thread);
bool thread_read_named_register(struct thread *thread, const char *name, uint64_t *value);
bool thread_write_named_register(struct thread *thread, const char *name, uint64_t value);

/* Reads code at `address` into `bytes`, as of the instruction set that the stopped thread is in. */
struct code thread_code(struct thread *thread, uint64_t address, uint8_t *bytes, size_t size);

/* As thread_write_registers, which also notes what the client is doing. */
MUST_USE struct error *thread_set_registers(struct thread *thread, unsigned first, unsigned count,
                                            const void *values);

void thread_flush_registers(struct thread *thread);

/* The general registers as the processor has them, for the caller to free. */
struct regfile thread_true_registers(const struct thread *thread);
bool thread_set_true_registers(struct thread *thread, const struct regfile *registers);
uint64_t thread_true_pc(const struct thread *thread);
bool thread_set_true_pc(struct thread *thread, uint64_t pc);

/* Takes a thread that is in a trampoline back to the program, whatever it was doing there. */
void thread_leave_trampoline(struct thread *thread);
