/* A client's changes to a thread's registers.
 *
 * Most are its user's, and stay. But a client also borrows a thread: to call a function in it, or
 * to step a copy of an instruction in a scratch pad, which gdb calls a displaced step. Setting that
 * up and undoing it take many packets, and only the client knows how to go on; so from the first
 * sign of either, the thread's own registers are kept in a loan, which is repaid if the client is
 * lost. */
#pragma once

#include "stub/control/model.h"

/* Sets `count` registers, from number `first` on, to the values that lie end to end in `values`.
 * After an error all are as they were. */
MUST_USE struct error *thread_write_registers(struct thread *thread, unsigned first, unsigned count,
                                              const void *values);

/* The client's next write of a register begins a function call, and is undone if it is lost. */
void process_expect_call(struct process *process);

/* Whether a small read in this range is such a sign, and so must not be answered from a copy alone.
 */
bool process_watches_reads(struct process *process, uint64_t address, size_t size);

/* The rest is for run control alone. */

/* The client reads memory, or is about to write it. */
void edit_note_read(struct process *process, uint64_t address, size_t size);
void edit_note_write(struct process *process, uint64_t address, const void *bytes, size_t size);

/* The client resumes the thread. */
void edit_note_resume(struct thread *thread, enum intent intent);

/* A child that is born in a displaced step begins in the pad too. */
void edit_note_birth(const struct thread *parent, struct thread *child);

/* The client is gone. A thread that is not stopped now needs edit_repair once it is. */
void edit_take_over(struct thread *thread);
void edit_repair(struct thread *thread);

/* Whether the trap at `address` only ends the step of a client that is gone. */
bool edit_claims_trap(const struct thread *thread, uint64_t address);

void edit_forget(struct thread *thread);
