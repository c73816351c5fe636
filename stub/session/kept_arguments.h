/* Arguments, kept from a function's entry until its return. */
#pragma once

#include "dwarf/value/variable.h"

enum {
    KEPT_ARGUMENT_MAX_SIZE = 4096, /* Of one argument. */
};

/* The values that `variables` (const struct variable *) have in `frame`, and those that some DWARF
 * `registers` had at its entry, to be freed by free(). */
void *arguments_keep(struct evaluator *evaluator, const UT_array *variables, uint64_t registers,
                     struct frame *frame);

/* The kept value of one of those variables; or with a `doubt`, unknown for that reason. */
const struct value *arguments_recall(struct evaluator *evaluator, const void *kept,
                                     const struct variable *variable, const char *doubt);

/* False if it was not known. */
bool arguments_recall_register(const void *kept, unsigned dwarf, uint64_t *value);
