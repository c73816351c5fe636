/* Getting a thread past a breakpoint whose owners have voted.
 *
 * The ways, cheapest first: a detour, emulation, and a step with the trap lifted while the other
 * threads are held. None is atomic: the thread can stop for a signal or an interrupt before the
 * instruction has run. Then it keeps its votes and the pass starts over, with the signal kept back
 * until the instruction is done; a handler that returned to the trap would make a second hit. */
#pragma once

#include "stub/control/model.h"

/* If the thread is on a site that can only be stepped over, starts holding the others for that. */
void pass_claim_step_over(struct thread *thread);

enum pass_start {
    PASS_READY,    /* The thread can be resumed. */
    PASS_WAITS,    /* For the others to stop. */
    PASS_EMULATED, /* It is past the instruction already, as if after a step. */
};

/* Gets the thread ready to run past its breakpoint, if it is on one. */
enum pass_start pass_begin(struct thread *thread);

/* How to resume a thread that would otherwise be resumed in `mode`. */
enum resume_mode pass_resume_mode(struct thread *thread, enum resume_mode mode);

/* At any stop: puts the trap back, moves the PC out of a detour, and lets the others go. */
void pass_end(struct thread *thread);

/* For a thread that has been seen in a system call, and so is past any breakpoint. */
void pass_leave_behind(struct thread *thread);
