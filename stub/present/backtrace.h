/* One thread's frames, as text in gdb's manner and as JSON. */
#pragma once

#include "dwarf/unwind/frame.h"
#include "dwarf/value/value.h"
#include "stub/present/output.h"

struct backtrace_style {
    bool locals;
    uint64_t max_frames; /* 0 for all. */
};

/* The frame at `level`, or NULL where the stack or the style's limit ends it. */
struct frame *backtrace_frame(struct stack *stack, const struct backtrace_style *style,
                              size_t level);

/* Why the frames end there. */
struct stack_end backtrace_end(struct stack *stack, const struct backtrace_style *style);

/* Appends "name = value", and a note if that is live. */
void backtrace_add_variable(struct output *output, const char *name, const struct value *value);

/* Appends a line for each frame, with its variables below it, and one for the end. With `locals`,
 * this clears the evaluator; otherwise that may be NULL. */
void backtrace_add_text(struct output *output, struct evaluator *evaluator, struct stack *stack,
                        const struct backtrace_style *style);

/* Writes "frames" and "end" into the object that is open in `out`; see json_write_open. The
 * evaluator is as above. */
void backtrace_write_json(struct buffer *out, struct evaluator *evaluator, struct stack *stack,
                          const struct backtrace_style *style);

/* The same for one frame's members, without variables, and for "modules". */
void backtrace_write_frame(struct buffer *out, const struct frame *frame);
void backtrace_write_modules(struct buffer *out, struct modules *modules);

/* Appends the frame's name as flame-graph tools read it: printable, and without a semicolon. */
void backtrace_add_folded_name(struct buffer *out, const struct frame *frame);
