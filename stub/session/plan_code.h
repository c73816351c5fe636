/* The part of a plan that a thread can do at a hit, without dwstub. */
#pragma once

#include "stub/session/plan.h"

enum {
    PLAN_RECORD_SIZE = 1100,  /* For all that a collection names. */
    PLAN_PIECE_OVERHEAD = 16, /* Of that, for each load or trace. Sizes count in eights. */
    PLAN_STRING_SIZE = 256,   /* Or less, where many strings have to share the record. */
};

/* Agent bytecode whose registers are numbered by the
 * architecture's baseline layout. */
struct plan_code {
    /* Where this runs to its end and leaves 0, the condition is false. Empty if there is none. */
    struct buffer condition;

    /* Programs, each after its size as a uint32_t, whose loads and traces name all the memory that
     * running the plan and showing its values will read. One that fails has met a bad pointer.
     * Trace state variables stand for notes, which a call takes at its entry and reads at its
     * return. */
    struct buffer collection;
    bool is_complete; /* If not, the thread has to wait while it is looked at. */
};

/* Needs no thread at the place. For a return's plan, that is `place` its function's entry and no
 * `exit`, to collect the arguments that are kept; or an instruction that returns, to collect the
 * rest. Neither has a condition. */
struct plan_code plan_to_code(const struct plan *plan, struct program *program,
                              const struct where_place *place, const struct where_place *exit);

void plan_code_free(struct plan_code *code);

/* The frame of the function that the place was meant to be in; NULL for a stack without any. */
struct frame *plan_frame_of(const struct where_place *place, struct stack *stack);
