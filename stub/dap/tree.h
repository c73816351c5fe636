/* The tree of variables that an editor expands. A node holds the way to its value, not the value,
 * so what it shows is right after any write. */
#pragma once

#include "dwarf/expr/expr.h"
#include "stub/dap/editor.h"
#include "stub/present/value_cursor.h"

enum {
    TREE_MAX_DEPTH = 1000,
    TREE_MAX_NODES = 1000000, /* At one stop. */
};

enum scope_kind {
    SCOPE_LOCALS, /* An editor expands the first, and many functions have no arguments. */
    SCOPE_ARGUMENTS,
    SCOPE_GLOBALS,
    SCOPE_REGISTERS,
    SCOPE_EXPRESSION, /* Holds the one that was evaluated. */
};

struct node;

/* A node whose children are being read, for the length of one request. It must not be moved. */
struct branch {
    struct editor *editor;
    struct node *node;
    struct frame *frame; /* May be NULL. */
    struct evaluator evaluator;
    struct value_cursor cursor; /* Zeroed for a scope. */
    uint64_t first, count;      /* It shows the children from `first` on, up to `count`. */
    bool is_indexed;
};

/* The reference of a frame's scope. */
json_int_t tree_add_scope(struct editor *editor, uint64_t frame_id, enum scope_kind kind);

MUST_USE struct error *branch_open(struct branch *branch, struct editor *editor,
                                   uint64_t reference);

/* Reads it anew, after stacks_refresh. */
MUST_USE struct error *branch_reopen(struct branch *branch);

/* Opens one without children, to compile expressions in. */
MUST_USE struct error *branch_open_frame(struct branch *branch, struct editor *editor,
                                         uint64_t frame_id);

/* Opens a branch whose one child is the expression. Without a frame, whose id is 0, it sees only
 * globals. */
MUST_USE struct error *branch_open_expression(struct branch *branch, struct editor *editor,
                                              uint64_t frame_id, const char *text);

/* Accepts a zeroed branch. */
void branch_close(struct branch *branch);

#define AUTO_BRANCH CLEANUP(branch_close)

/* For the rest, `index` is below branch->count, and results last as long as the branch. */

const struct value *branch_child(struct branch *branch, uint64_t index);
const char *branch_child_name(struct branch *branch, uint64_t index);

/* An expression that evaluates to the child, or NULL. */
const char *branch_child_path(struct branch *branch, uint64_t index);

/* The reference by which the child is expanded; 0 if it cannot be. */
json_int_t branch_child_reference(struct branch *branch, uint64_t index,
                                  const struct value_cursor *child, const char *path);

/* One that has the branch's own children from `first` on. */
json_int_t branch_rest_reference(struct branch *branch, uint64_t first);

MUST_USE struct error *branch_find_child(struct branch *branch, const char *name, uint64_t *index);

/* Compiles an expression for the branch's frame. */
MUST_USE struct error *branch_compile(const struct branch *branch, const char *text,
                                      struct expr **expr);

/* Evaluates it there too. The value lasts no longer than *expr, which the caller frees. */
MUST_USE struct error *branch_evaluate(struct branch *branch, const char *text, struct expr **expr,
                                       const struct value **value);

void node_free(void *object);
