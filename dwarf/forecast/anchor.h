/* Where a variable is whenever a thread comes to one place, in terms that need no debug
 * information. */
#pragma once

#include "dwarf/forecast/forecast.h"

/* What variable_value and variable_entry_value will give. */
struct prospect anchor_variable(struct forecast *forecast, const struct variable *variable);
struct prospect anchor_entry_value(struct forecast *forecast, const struct variable *variable);

/* The same for value_returned, at an instruction that returns. */
struct prospect anchor_result(struct forecast *forecast, struct module *module,
                              Dwarf_Die *function);

/* At a return, an argument as it came. The thread has only those of its first words that it has
 * noted at the entry. */
enum {
    ANCHOR_KEPT_WORDS = 4
};

struct prospect anchor_kept(struct forecast *forecast, const struct variable *variable);

/* At the entry, what to note for one of those words. */
struct note {
    unsigned number;
    const struct term *term;
};

struct note anchor_note(struct forecast *forecast, const struct variable *variable, unsigned word);

/* For a value that is the same at every hit. */
struct prospect anchor_constant(struct forecast *forecast, const struct value *value);
