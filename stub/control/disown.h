/* What becomes of a thread, an event or a process that the client will not see to. */
#pragma once

#include "stub/control/model.h"

/* Drops what the client has asked of it, and takes over what the client is in the middle of. */
void thread_lose_client(struct thread *thread);

/* Its pending event will never be reported: its signal is queued, and its child is let go. */
void thread_drop_event(struct thread *thread);

/* The same, and queues a signal that was reported, since no word on it will come now. */
void thread_keep_signals(struct thread *thread);

/* Whether a process that is staying runs in the same memory, and so needs the traps. */
bool process_shares_with_staying(const struct process *process);

/* Starts a detach, which later turns finish: see detach.h. */
void detach_begin(struct process *process);

/* Detaches, or hides the process for as long as it shares memory with one that stays. */
void process_disown(struct process *process);
