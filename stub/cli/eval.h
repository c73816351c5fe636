/* `dwstub eval` and `monitor eval`. eval.c reads the options and sees that the values belong to one
 * moment, eval_show.c evaluates and prints them, and eval_input.c answers lines of stdin. */
#pragma once

#include "base/clock.h"
#include "stub/cli/command.h"
#include "stub/present/each.h"

#define EVAL_DEFAULT_HOLD_NS (5 * NS_PER_S)

struct eval_settings {
    bool hold;
    uint64_t max_hold_ns;
    pid_t tid;
    const char *frame, *loop;
    struct each each; /* Parsed from `loop`. */
};

/* What one evaluation printed, and its error. */
struct answer {
    struct buffer text, error_detail;
    struct error *error;
    bool has_values;   /* It came as far as to evaluate. */
    bool is_cut_short; /* By eval_rehearse. */
};

void answer_free(struct answer *answer);

/* Evaluates `texts` (const char *) in the snapshot that the program has now. */
struct answer eval_show(const struct invocation *invocation, const UT_array *texts);

/* The same, but a long loop ends early once it is plain that the process will have to be held. */
struct answer eval_rehearse(const struct invocation *invocation, const UT_array *texts);

/* Reads as much debug information as any expression is likely to need. */
void eval_warm_up(const struct invocation *invocation);

/* Appends the line that says why `text` could not be evaluated at all. */
void eval_show_failure(const struct invocation *invocation, const char *text,
                       const struct error *error, struct buffer *out);

/* The same as eval_show, from a look of its own. The process has been let go when it returns. */
struct answer eval_at_one_moment(const struct invocation *invocation, const UT_array *texts);

/* Answers each line of stdin with one line. */
MUST_USE struct error *eval_input(struct invocation *invocation);
