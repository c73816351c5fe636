/* A trap at which a step waits for its thread to be back in some frame. */
#pragma once

#include "stub/session/hook.h"

struct step;

struct step_trap {
    struct hook hook;
    struct step *step;

    /* The frame that it waits for. */
    uint64_t floor; /* Its stack pointer. */
    uint64_t pc, cfa, function;
};

void step_trap_aim(struct step_trap *trap, struct frame *frame);

/* The awaited frame, if it is `frame` or one outside that; else NULL. */
struct frame *step_trap_find_frame(const struct step_trap *trap, struct frame *frame);

/* Traps on each way out of a line that runs at full speed. A zeroed one has none. */
struct line_fence {
    struct step_trap *traps; /* The first is aimed at the line's frame, even if it is not in. */
    size_t count;
};

/* Puts a copy of `model` at each of `exits` (uint64_t), or else at none. */
MUST_USE struct error *line_fence_put(struct line_fence *fence, struct step_trap model,
                                      struct frame *frame, const UT_array *exits);

void line_fence_remove(struct line_fence *fence);
