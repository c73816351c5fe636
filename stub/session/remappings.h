/* Code that a program has mapped a second time, as V8 does with its builtins. Threads that run it
 * there pass no hook. For this folder alone. */
#pragma once

#include "stub/session/model.h"

/* Tells each probe that has such a place, once. */
void remappings_report(struct program *program);
