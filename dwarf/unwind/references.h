/* Who refers to a function, by a search of whole files. The slow part of each is cached. */
#pragma once

#include "dwarf/unwind/codewalk.h"

/* False if only direct calls lead to the function: nothing in its file exports it, points to it,
 * computes its address or jumps to it. */
bool function_may_be_pointed_to(const struct walked_function *function);

/* A call that leads to a function. */
struct caller {
    uint64_t return_address; /* With its Thumb bit. */
    bool is_by_tail_call;    /* It calls another function, which may pass other arguments. */
};

/* Adds a struct caller for each direct call in the program that leads to `function`, by way of PLT
 * stubs and tail calls too. Only for architectures with a link register, whose instructions can be
 * found without a starting point. */
void function_find_callers(struct modules *modules, const struct walked_function *function,
                           UT_array *callers);
