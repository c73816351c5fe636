/* Restartable sequences: code that the kernel starts over if its thread is interrupted inside it.
 */
#pragma once

#include "stub/control/model.h"

/* Whether the instruction at which a thread has just trapped is in one, or leads into one. */
bool rseq_is_entered(struct thread *thread, const struct code *code);
