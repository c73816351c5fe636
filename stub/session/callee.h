/* Which function a call in the console means, and what it is to be given. */
#pragma once

#include "dwarf/value/value.h"

/* As the user has written it. Its values belong to one evaluator. */
struct call_wish {
    struct evaluator *evaluator;
    struct frame *frame;
    const char *name;            /* May be qualified. */
    const struct value *object;  /* What precedes "." or "->", or NULL. */
    const struct value *pointer; /* If the name is a variable that points to a function. */
    UT_array arguments;          /* const struct value * */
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
