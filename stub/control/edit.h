/* A client's changes to a thread's registers.
 *
 * Most are its user's, and stay. But a client also borrows a thread: to call a function in it, or
 * to step a copy of an instruction in a scratch pad, which gdb calls a displaced step. Setting that
 * up and undoing it take many packets, and only the client knows how to go on; so from the first
 * sign of either, the thread's own registers are kept in a loan, which is repaid if the client is
 * lost. */
#pragma once

#include "stub/control/process.h"

/* The client reads memory, or is about to write it. */
void edit_note_read(struct process *process, uint64_t address, size_t size);
void edit_note_write(struct process *process, uint64_t address, const void *bytes, size_t size);

/* The client is about to write the stopped thread's registers. */
MUST_USE struct error *edit_before_write(struct thread *thread);

/* It has done so. After an error, the thread is as it was before the client's first write. */
MUST_USE struct error *edit_after_write(struct thread *thread);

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
