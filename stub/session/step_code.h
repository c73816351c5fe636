/* What the machine code of a line holds for a step: its calls, and the ways out of it. */
#pragma once

#include "stub/session/step_rules.h"

struct line_call {
    uint64_t return_address;
    uint64_t target; /* 0 if it is computed. */
};

/* Appends the calls (struct line_call) of the line that `frame` is on, from its PC on. */
void line_list_calls(struct frame *frame, unsigned line, UT_array *calls);

/* Appends the addresses (uint64_t) at which a thread that runs on from `pc`, in its own frame, must
 * next be judged. False if they cannot all be found, or are too many. */
bool line_find_exits(const struct step_rules *rules, struct modules *modules, uint64_t pc,
                     UT_array *exits);
