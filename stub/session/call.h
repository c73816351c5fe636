/* Calling a function of a stopped program, as its ABI has that done. */
#pragma once

#include "stub/session/callee.h"
#include "stub/session/program.h"

/* What the calls at one stop have returned. A zeroed one is empty. */
struct call_results {
    struct evaluator evaluator;
    UT_array values; /* const struct value * */

    /* Strings and large results are put below a thread's stack, and later calls leave them be. */
    uint64_t stack_used;
};

/* Calls it in the thread of the wish's frame, and appends the result. `assumed` is the type of that
 * for a function without debug information, and may be NULL. Stacks and values that were read
 * before do not change with the call. */
MUST_USE struct error *call_function(struct program *program, const struct call_wish *wish,
                                     const struct type *assumed, struct call_results *results);

void call_results_clear(struct call_results *results);
