/* What a language's runtime, or a program's own handler of faults, relies on in the code that it
 * runs. A jump must not upset that. */
#pragma once

#include "dwarf/module/module.h"

struct habits {
    bool (*holds)(struct module *module, uint64_t address);
    bool faults_on_purpose; /* It tests for null by faulting, and must find the very PC then. */
    bool preempts_anywhere; /* A task may rest at any instruction, and no thread shows where. */

    /* Whether a function may leave no room for a trampoline's frame; NULL if none does. */
    bool (*may_lack_stack)(struct module *module, const struct code *function);
    const char *stack_reason;
};

/* Never NULL: ordinary code has habits that ask for nothing. */
const struct habits *habits_at(struct module *module, uint64_t address);

/* Whether a fault in the function around `address` may have to come from its own instruction. */
bool code_faults_on_purpose(struct module *module, uint64_t address);
