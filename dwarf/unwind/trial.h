/* Testing a guess at a sleeper's withheld register, by unwinding the rest of the stack with it.
 *
 * Unused parts of a frame hold the remains of earlier calls, which look like frames. They seldom
 * fit the frames that are there now; where they do, neither guess can be trusted. */
#pragma once

#include "dwarf/unwind/unwind.h"

/* Whether the step from `callee` ends at a call that can have led to it. */
bool step_fits(const struct frame *callee, const struct unwind_step *step);

/* The guesses at one register that fit the stack so far. Start with { 0 }. */
struct guesses {
    /* A guess is unlikely if it makes the function the thread's first, and nothing confirms that.
     */
    struct tally {
        unsigned count;
        uint64_t value; /* The first one. */
    } likely, unlikely;
    unsigned evidence_count; /* Of those that came with evidence. */
    bool first_has_evidence; /* The first likely one is among them. */
    bool is_recursive;       /* A likely one has the function a second time further out. */
    bool is_unfinished;      /* A trial was given up, so no guess is sure. */
    uint64_t stack_top;      /* The outermost frame, once a guess has led there; or 0. */
};

/* Unwinds from `frame`, which follows from guessing `value`, and counts the guess unless the stack
 * contradicts it. `has_evidence` says that something else points to it. If only the first guess
 * that fits has evidence, it wins over the others. */
void guesses_try(struct guesses *guesses, struct frame frame, uint64_t value, bool has_evidence);

/* Whether there will be no winner, whatever else is tried. */
bool guesses_cannot_settle(const struct guesses *guesses);

/* The one guess that fits, or 0. */
uint64_t guesses_winner(const struct guesses *guesses);

/* Ends the stack where there is no winner, and returns false. */
bool guesses_end_stack(const struct guesses *guesses, const struct frame *frame,
                       struct unwind_step *step);
