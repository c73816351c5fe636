/* Loops over a program's data: 'n = FIRST; CONDITION; NEXT' and 'x : CONTAINER'. */
#pragma once

#include "dwarf/expr/expr.h"
#include "stub/present/value_cursor.h"

enum {
    EACH_MAX_TURNS = 1000000
};

/* The texts. A loop over a container has only the first two. */
struct each {
    char *name, *first, *condition, *next;
};

/* Free it even after an error. That of an expression's syntax appends its place to `place`. */
MUST_USE struct error *each_parse(const char *text, struct each *each, struct buffer *place);

/* Accepts a zeroed one. */
void each_free(struct each *each);

/* One run of a loop. It must not be moved. */
struct each_walk {
    /* For compiling and evaluating the loop's expressions. The scope's `bound` is NULL if the
     * container is empty, and its elements' type therefore unknown. */
    struct expr_scope scope;
    struct expr_context context;

    const struct each *each;
    struct evaluator lasting, passing;
    struct expr *first, *condition, *next;
    void *turn_mark; /* Where in `lasting` the element at hand begins. */
    struct value_cursor container;
    uint64_t turns, live_reads_before;
    int128_t number; /* The variable's, in the first form. */
    struct seen_number *seen;
};

/* `frame` may be NULL. End the walk even after an error, whose place is appended as above. */
MUST_USE struct error *each_begin(struct each_walk *walk, const struct each *each,
                                  struct expr_scope scope, struct frame *frame,
                                  struct buffer *place);

/* Sets context.bound for the next turn, or to NULL at the end. The last turn's values are gone. It
 * is an error if the variable comes back to an earlier value, or if the way on is unknown. */
MUST_USE struct error *each_advance(struct each_walk *walk);

/* Accepts a zeroed one. */
void each_end(struct each_walk *walk);
