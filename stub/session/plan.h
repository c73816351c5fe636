/* A probe's expressions, compiled for one place, and their values at a hit. */
#pragma once

#include "dwarf/expr/expr.h"
#include "stub/session/returns.h"

struct plan_texts {
    const char *condition; /* May be NULL. */
    UT_array prints;       /* const char * */
    bool wants_arguments;  /* They follow the prints; at a return, after $retval. */
};

struct plan {
    struct expr *condition;   /* May be NULL. */
    UT_array prints;          /* struct expr * */
    UT_array arguments;       /* const struct variable * */
    UT_array kept;            /* The same: those to keep from the entry until the return. */
    uint64_t entry_registers; /* As expr_entry_registers; they are kept too. */
    bool is_return;
    bool wants_result;
    bool needs_entry_record;
};

/* `address` is the place's. An error sets *faulty_text. Free the plan even then. */
MUST_USE struct error *plan_compile(struct plan *plan, const struct plan_texts *texts,
                                    const struct expr_scope *scope, uint64_t address,
                                    const char **faulty_text);

/* Leaves it zeroed, and accepts it so. */
void plan_free(struct plan *plan);

struct collected {
    const char *doubt; /* Why the condition is unknown; then there are no values. Or NULL. */
    bool is_optimized_out;
    const struct value **values;
    size_t value_count;
};

/* False if the condition is. What it collects lasts as long as the evaluator's values. */
bool plan_run(const struct plan *plan, const struct expr_context *context,
              struct collected *collected);
