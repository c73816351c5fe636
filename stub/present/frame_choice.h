/* The frame that a user names with --frame. */
#pragma once

#include "dwarf/unwind/frame.h"

/* `wanted` is a level, or a function for its innermost frame. NULL if there is none. */
struct frame *frame_named(struct stack *stack, const char *wanted);

/* Why there is none. */
MUST_USE struct error *frame_explain_absence(struct stack *stack, const char *wanted);
