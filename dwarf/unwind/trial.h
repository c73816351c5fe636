/* Testing a guess at a sleeper's withheld register, by unwinding the rest of the stack with it.
 *
 * Unused parts of a frame hold the remains of earlier calls, which look like frames. They seldom
 * fit the frames that are there now; where they do, neither guess can be trusted. */
#pragma once

#include "dwarf/unwind/unwind.h"

/* Whether the step from `callee` ends at a call that can have led to it. */
bool step_fits(const struct frame *callee, const struct unwind_step *step);

/* The guesses at one register so far. Start with { 0 }. */
struct ballot {
    struct tally {
        unsigned count;
        uint64_t value; /* The first one. */
    } likely, unlikely; /* The latter have the C library start a thread in this very function. */
    unsigned vouched_count;
    bool first_is_vouched; /* Of the likely ones. */
    bool is_recursive;     /* The likely one has the function a second time further out. */
    bool is_unfinished;    /* A trial was given up, so no guess is sure. */
    uint64_t stack_top;    /* The outermost frame, once a guess has led there; or 0. */
};

/* Tries `frame`, which follows from guessing `value`, and counts it unless the stack contradicts
 * it. `is_vouched` says that other evidence is for it: the first guess that fits then wins, unless
 * another has such evidence too. */
void ballot_try(struct ballot *ballot, struct frame frame, uint64_t value, bool is_vouched);

/* Whether no further guess could give the ballot a winner. */
bool ballot_is_spoilt(const struct ballot *ballot);

/* The one guess that fits, or 0. */
uint64_t ballot_winner(const struct ballot *ballot);

/* Ends the stack for a ballot without a winner, and returns false. */
bool ballot_end_stack(const struct ballot *ballot, const struct frame *frame,
                      struct unwind_step *step);
