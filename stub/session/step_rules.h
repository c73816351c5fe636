/* The rules of a step: where it began, and what each place that the thread comes to means for it.
 * This reads frames and debug information only; step.c moves the thread. */
#pragma once

#include "stub/session/foreign.h"
#include "stub/session/step_lines.h"

enum step_move {
    GO_ON, /* By one more instruction. */
    WAIT,  /* At full speed, until the thread is back in an outer frame. */
    ARRIVED,
    LEAVE, /* None of the user's code is left to come back to, so the thread just runs on. */
};

/* What the user has asked for. */
struct step_wish {
    enum step_kind kind;
    struct foreign_code foreign; /* Its patterns must outlive the step. */
    uint64_t only_return;        /* If not 0, only the call that returns here is entered. */
};

/* Its owner sets `wish`, calls rules_adopt_frame, and in the end frees `line.file`. */
struct step_rules {
    struct step_wish wish;
    struct source_stop stop; /* Where the thread is said to be, once it has ARRIVED. */

    /* The machine frame that is being stepped, and the line in it. */
    uint64_t cfa, function;
    struct stepped_line line;
    uint64_t row_start, row_end; /* Nothing can end the step past the start of this row. */
    uint64_t prologue_start, prologue_end; /* Set once it has entered a function. */

    uint64_t stub_sp; /* While in a PLT stub: the stack pointer that the callee will start with. */
    bool is_binding;  /* The stub has gone to the loader for the callee's address. */

    unsigned foreign_rows; /* Gone through in search of a call back to the user's code. */
    bool is_on_line;       /* The thread was last seen in its own frame, past any prologue. */
};

/* Makes the line at `position`, in `frame`, the one that is being stepped. */
void rules_adopt_frame(struct step_rules *rules, struct frame *frame,
                       struct source_position position);

/* Whether the thread can GO_ON from here without a look at its frames. */
bool rules_go_on(struct step_rules *rules, struct view *view, struct modules *modules, uint64_t pc,
                 uint64_t sp);

/* With WAIT, sets *awaited to the frame to wait for, or to NULL if that is not known. */
enum step_move rules_judge(struct step_rules *rules, struct stack *stack, struct frame **awaited);

/* Whether a thread that runs the instruction at `pc` of its own frame needs rules_judge first. */
bool rules_mind_place(const struct step_rules *rules, struct module *module, uint64_t pc);

/* The same for a call of `target`, or for 0 of any function. */
bool rules_mind_call(const struct step_rules *rules, struct modules *modules, uint64_t target);
