/* What a step asks about the frames and the code that it comes to. */
#pragma once

#include "dwarf/module/symbols.h"
#include "stub/session/foreign.h"

bool frame_has_lines(const struct frame *frame);

/* A number that tells the frame's machine function from others; 0 if it is unknown. */
uint64_t machine_function_of(struct frame *frame);

/* The address past the prologue of the function that the innermost frame has just entered. */
uint64_t frame_body_start(struct frame *frame);

/* The frame that runs when the machine function of `frame` has returned: none that made a tail
 * call, and no signal trampoline. NULL if there is none, or `frame` is NULL. */
struct frame *frame_returns_to(struct frame *frame);

/* The first from `frame` outwards that has line information and is not foreign; or NULL. */
struct frame *own_frame_from(const struct foreign_code *foreign, struct frame *frame);

/* Its CFA, or a bound below that. */
uint64_t frame_cfa_bound(const struct frame *frame);

/* Whether the frame was called by the one whose CFA is `caller_cfa`. */
bool machine_frame_is_new(struct frame *frame, uint64_t caller_cfa);

/* If the innermost function is a signal handler, the frame that it interrupted; else NULL. */
struct frame *frame_under_handler(struct stack *stack);

/* `module` may be NULL. */
bool is_in_plt(struct module *module, uint64_t address);
