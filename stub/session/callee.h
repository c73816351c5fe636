/* Which function a call in the console means, and what it is to be given. */
#pragma once

#include "dwarf/expr/expr.h"

struct call_argument {
    const struct value *value;
    struct expr_category category;
};

/* As the user has written it. Its values belong to one evaluator. */
struct call_wish {
    struct evaluator *evaluator;
    struct frame *frame;
    const char *name;            /* May be qualified. */
    const struct value *object;  /* What precedes "." or "->", or NULL. */
    const struct value *pointer; /* If the name is a variable that points to a function. */
    bool is_object_const;
    UT_array arguments; /* struct call_argument */
};

struct callee {
    uint64_t address;
    struct module *module;
    Dwarf_Die die;      /* A subprogram or a function's type; zeroed without debug information. */
    UT_array arguments; /* const struct value *: `this` first, and each as the function takes it */
};

/* Sets `callee`, whose arguments are for the caller to free. An argument that is no scalar is a
 * string or a temporary: it is to be copied into the program, and its address passed. */
MUST_USE struct error *callee_choose(const struct call_wish *wish, struct callee *callee);
