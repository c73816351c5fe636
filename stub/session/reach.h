/* Which of a process's memory is worth saving with its stacks. */
#pragma once

#include "stub/session/program.h"

enum {
    REACH_MAX_POINTED_TO = 8 << 20,  /* What words that look like pointers lead to. */
    REACH_MAX_SHOWN = 64 << 20,      /* What showing the variables reads. */
    REACH_MAX_MODULE_DATA = 4 << 20, /* Of one file's globals, */
    REACH_MAX_DATA = 32 << 20,       /* and of all. */
};

/* Reads through the program's view all that a front end would show of it. */
typedef void program_reader(struct program *program);

/* Appends struct span, which may overlap: the stacks, the modules' headers and globals, what
 * `read_shown` reads, and what the registers, stacks and globals seem to point to. The last
 * needs no debug information. */
void program_find_reach(struct program *program, program_reader *read_shown, UT_array *spans);
