/* What the debug information says of a variable's locations, as JSON: the data of `dwstub
 * locations`. */
#pragma once

#include <jansson.h>

#include "dwarf/value/variable.h"

/* The entries of a location attribute, each decoded, with what it refers to. */
json_t *locations_json(struct module *module, const struct location_list *list);

/* A variable with its locations. `scope` is the block or function that declares it, whose code they
 * are measured against; NULL for a global. */
json_t *variable_locations_json(const struct variable *variable, Dwarf_Die *scope);
