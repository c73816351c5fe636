/* Tells a call from a turn of a loop, where a loop begins at the place that stands for a function.
 * The jumps that lead back there are hooked too, and each announces the arrival that follows. */
#pragma once

#include "stub/session/hook.h"

struct loop_turns;

/* *turns stays NULL if no jump leads back to the place. */
MUST_USE struct error *loop_turns_watch(struct program *program, const struct where_place *place,
                                        struct loop_turns **turns);

/* Whether this hit at the place came by such a jump. Call it once for each. Both accept NULL. */
bool loop_turns_claim(struct loop_turns *turns, const struct hit *hit);
void loop_turns_free(struct loop_turns *turns);
