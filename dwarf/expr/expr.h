/* C expressions, as gdb's users type them. One is compiled once for a place in the program, and
 * can then be evaluated there many times. It never changes the program or runs its code. */
#pragma once

#include "dwarf/value/variable.h"

enum {
    EXPR_MAX_LENGTH = 16384,
    EXPR_MAX_DEPTH = 1000,
    EXPR_MAX_STRING = 1 << 20, /* For $_streq and $_strlen. */
};

struct expr_subject;

/* The place whose names an expression sees. */
struct expr_scope {
    struct view *view;
    struct modules *modules;         /* If NULL, no name is found. */
    const struct reg_layout *layout; /* NULL if there are no registers. */

    /* As in struct frame. Without them, only globals and statics are seen. */
    struct module *module;
    const Dwarf_Die *scopes;
    size_t scope_count;
    struct source_position position;

    const UT_array *results; /* const struct value *: $1, $2 and so on. May be NULL. */
    bool is_return; /* The function has just returned: there are $retval and $elapsed_ns. */

    /* For $arg1 and so on, and $rdi@entry. */
    const char *marker_arguments; /* As in struct marker, at a static probe; else NULL. */
    bool is_at_entry;             /* No instruction of the function has run yet. */
    bool is_in_clone;             /* The compiler may have changed the function's arguments. */

    /* A loop's variable, which hides any other of its name. May be NULL. Its name and type count.
     */
    const struct value *bound;
    const struct expr_subject *subject; /* Only for a printer's expressions. */
};

struct expr_scope expr_scope_of_frame(struct frame *frame);

struct expr;

/* Parses `text`, finds its names and checks its types. The error is ERROR_INVALID for bad syntax,
 * ERROR_NOT_FOUND for an unknown name or member, ERROR_UNSUPPORTED for a wrong operand, or
 * ERROR_LIMIT. Its `address` is the offset in `text` of the place at fault. Compile it anew
 * once any module has gone: it may name that module's variables and types. */
MUST_USE struct error *expr_compile(const char *text, const struct expr_scope *scope,
                                    struct expr **expr);

/* The same for the name of a type, with or without its `struct`, or else for an expression. *type
 * is that type, defined, and lasts as long as *expr. */
MUST_USE struct error *expr_compile_type(const char *text, const struct expr_scope *scope,
                                         struct expr **expr, const struct type **type);

/* Reports only what would be wrong in any scope, and appends its place to `place`, unless NULL. */
MUST_USE struct error *expr_check_syntax(const char *text, struct buffer *place);

/* Appends two printable lines: `text`, and a mark under the place of expr_compile's `error`. */
void expr_add_error_place(struct buffer *out, const char *text, const struct error *error);

/* Accepts NULL. */
void expr_free(struct expr *expr);

static inline void cleanup_expr(struct expr **expr)
{
    expr_free(*expr);
}

#define AUTO_EXPR CLEANUP(cleanup_expr)

/* An empty array of struct expr *. array_free frees them too. */
UT_array expr_array(void);

/* One mention of an argument or a local variable. */
struct expr_local {
    const struct variable *variable;
    bool at_entry; /* As `x@entry`. */
};

/* An array of struct expr_local. */
const UT_array *expr_locals(const struct expr *expr);

/* A bit for each DWARF register whose value at the function's entry it needs. */
uint64_t expr_entry_registers(const struct expr *expr);

/* What there is to know when a function has returned, and its frame is gone. */
struct expr_return {
    const struct value *value;
    uint64_t elapsed_ns;
    const struct value *(*local)(const struct expr_return *returned,
                                 const struct variable *variable);
    const char *doubt; /* Why it is not known when the call began, and with what; or NULL. */
    bool (*entry_register)(const struct expr_return *returned, unsigned dwarf, uint64_t *value);
};

struct expr_context {
    struct evaluator *evaluator;
    struct frame *frame;                /* Of the scope compiled for. May be NULL. */
    const struct expr_return *returned; /* If the scope had `is_return`. */
    const struct value *bound;          /* If the scope had one: its value now, of the same type. */
    const struct value *const *slots;   /* If it had a `subject`. */
};

/* The result is named by the expression's text, and must not outlive the expression. What goes
 * wrong only now, such as a division by zero, gives VALUE_ERROR. */
const struct value *expr_evaluate(const struct expr *expr, const struct expr_context *context);

/* As expr_compile, for an expression that must be true or false. */
MUST_USE struct error *expr_compile_condition(const char *text, const struct expr_scope *scope,
                                              struct expr **expr);

/* What C++ knows of an expression without evaluating it, and chooses among overloads by. */
struct expr_category {
    const struct type *type; /* A reference's target. */
    bool is_lvalue;
    bool is_const;
    bool points_to_const; /* As a pointer, or as an array that becomes one. */
    bool is_null;         /* It is written as 0, NULL or nullptr. */
    bool is_truth;     /* A comparison or a logical operation: a bool, though C makes it an int. */
    uint64_t bit_size; /* Of a bit field. */
};

struct expr_category expr_category(const struct expr *expr);

/* Whether a condition's result, which must be VALUE_OK, is true. */
bool expr_is_true(const struct value *value);
