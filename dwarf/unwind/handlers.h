/* The tables that tell a personality routine where in a function exceptions land. */
#pragma once

#include "dwarf/unwind/cfientry.h"

/* Appends the landing pads (uint64_t) of the entry's code. They may lie in other code. False if the
 * table is not in the form that C, C++, Rust, Ada and Objective-C share. */
bool handlers_landing_pads(struct module *module, const struct cfi_entry *entry, UT_array *pads);
