/* Steps one thread by source line or by instruction, while the others run.
 *
 * The thread goes one instruction at a time through its own line, and at full speed through calls
 * and signal handlers, and through a line that turns out to loop. Run control reports nothing until
 * the step is over. */
#pragma once

#include "stub/session/program.h"
#include "stub/session/step_rules.h"

struct step;

/* Prepares a step of a stopped thread from the frame and line that `from` shows. The caller then
 * resumes the program, and frees the step at the next stop, whatever that is for. */
MUST_USE struct error *step_start(struct program *program, struct snapshot_thread *thread,
                                  struct step_wish wish, struct source_stop from,
                                  struct step **step);

/* If the step is over, sets *stop and gives its thread; else 0. That thread reports EVENT_STEPPED
 * or EVENT_BREAKPOINT, unless another's event came first. `step` may be NULL. */
pid_t step_arrival(const struct step *step, struct source_stop *stop);

/* After a step out that has arrived just past the call: an address in the function that has
 * returned. Else 0. */
uint64_t step_returned_from(const struct step *step);

/* Accepts NULL. */
void step_free(struct step *step);
