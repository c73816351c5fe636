/* One place of a probe: putting it into the program, and what happens at a hit. For probe.c. */
#pragma once

#include "stub/session/probe.h"

/* Appends it to the probe's places. */
struct probe_place *place_new(struct probe *probe, struct program *program,
                              struct where_place where);

/* Compiles its expressions and checks its code, anew if that was done before. Sets its error. */
void place_prepare(struct probe_place *place);

/* Each does nothing to a place that has an error, and may give it one. The second must follow the
 * first for all of a program's places. */
void place_insert(struct probe_place *place);
void place_watch_returns(struct probe_place *place);

void place_free(struct probe_place *place);
