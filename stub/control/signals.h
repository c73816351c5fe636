/* Signals that a thread is to get.
 *
 * The kernel takes one with a resume, and only at a signal-delivery stop. Any other is sent to the
 * thread again; when it arrives it gets its information back and is passed on without a report. */
#pragma once

#include "stub/control/model.h"

enum {
    FIRST_QUEUED_SIGNAL = 32 /* The real-time signals, which do not merge while they wait. */
};

/* Queues a signal to deliver at the thread's next resume. */
void signals_add(struct thread *thread, int number);

/* Whether this arrival is only the echo of a queued signal that was sent again. */
bool signals_claim(struct thread *thread, const siginfo_t *info);

/* Delivers the queue; returns the signal to resume with. */
int signals_deliver(struct thread *thread);

/* Keeps the queue back for one instruction; false if it has nothing to deliver. */
bool signals_postpone(struct thread *thread);

/* Until the thread's next stop, signals stay in the kernel's queue, and so in their order. */
void signals_mask(struct thread *thread);
void signals_unmask(struct thread *thread);
void signals_free(struct thread *thread);

/* Whether a queued signal will run a handler, or stop or end the program. */
bool signals_take_effect(const struct thread *thread);

/* The details of the signal that the thread has stopped with, if it is `number`; or else those of
 * one that dwstub sent. */
siginfo_t signals_describe(const struct thread *thread, int number);

/* Whether the program has a handler for it. */
bool signals_is_caught(const struct thread *thread, int number);

/* The signal that the thread has reported, if that is to be passed on; else 0. */
int signals_owed(const struct thread *thread);

/* A bit for each signal that dwstub holds for the thread, and the kernel does not. */
uint64_t signals_in_hand(const struct thread *thread);
