/* Where a variable is whenever a thread comes to one place, in terms that need no debug
 * information. */
#pragma once

#include "dwarf/expr/forecast.h"

/* What variable_value and variable_entry_value will give. */
struct prospect anchor_variable(struct forecast *forecast, const struct variable *variable);
struct prospect anchor_entry_value(struct forecast *forecast, const struct variable *variable);

/* The same for value_returned, at an instruction that returns. */
struct prospect anchor_result(struct forecast *forecast, struct module *module,
                              Dwarf_Die *function);

/* For a value that is the same at every hit. */
struct prospect anchor_constant(struct forecast *forecast, const struct value *value);
