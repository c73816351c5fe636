/* Where a step by source line ends, while the thread stays in one machine frame. */
#pragma once

#include "dwarf/unwind/frame.h"

enum step_kind {
    STEP_IN,
    STEP_OVER,
    STEP_OUT,
    STEP_IN_INSTRUCTION,
    STEP_OVER_INSTRUCTION,
};

/* Where in the source a stopped thread is said to be. One address can be the start of several
 * lines, and of a call together with the function that is inlined there. */
struct source_stop {
    size_t hidden_frames;            /* Inlined functions that count as not entered yet. */
    struct source_position position; /* Of the first frame shown; with line 0, the frame's own. */
    unsigned statement;              /* For that frame, as in struct frame. */
};

/* The line that is being stepped. It holds on to no module, since a step may unload one. */
struct stepped_line {
    uint64_t anchor;       /* An address in its function, */
    unsigned inline_depth; /* and which of the functions at that address that is. */
    char *file;
    unsigned line;
};

void stepped_line_set(struct stepped_line *line, uint64_t anchor, unsigned inline_depth,
                      struct source_position position);

/* Whether a step from `line` ends at `pc`; if so, sets *stop. A thread that has come into the
 * middle of another line will finish that one, so `line` may change. */
bool stepped_line_ends(struct stepped_line *line, enum step_kind kind, struct module *module,
                       uint64_t pc, struct source_stop *stop);

/* The stop at `pc` that shows the function of `line`, or the innermost one around it. */
struct source_stop stepped_line_stop(const struct stepped_line *line, struct module *module,
                                     uint64_t pc);

/* The stop at `pc` that hides this many inlined functions. */
struct source_stop source_stop_at(struct module *module, uint64_t pc, size_t hidden_frames);
