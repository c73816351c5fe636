/* Steps one thread by source line or by instruction, while the others run.
 *
 * The thread goes one instruction at a time through its own line, and at full speed through calls
 * and signal handlers. Run control reports nothing until the step is over. */
#pragma once

#include "stub/control/control.h"
#include "stub/inspect/step/lines.h"
#include "stub/inspect/target/target.h"

struct step;

/* Prepares a step of a stopped thread from the frame and line that `from` shows. The caller then
 * resumes the thread with INTENT_CONTINUE, and frees the step at the next event, whatever that is.
 * `target` is the process's, and must last as long. */
MUST_USE struct error *step_start(struct target *target, struct thread *thread, enum step_kind kind,
                                  struct source_stop from, struct step **step);

/* Whether the event is the step's end; if so, sets *stop. `step` may be NULL. */
bool step_has_ended(const struct step *step, const struct event *event, struct source_stop *stop);

/* Accepts NULL. */
void step_free(struct step *step);
