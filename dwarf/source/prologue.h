/* Where a function's prologue ends, as its line table tells. */
#pragma once

#include "dwarf/module/module.h"

/* Where the body of `function`, a subprogram entered at `entry`, begins; `entry` if unknown. */
uint64_t prologue_end(struct module *module, Dwarf_Die *function, uint64_t entry);

/* From where on the arguments that the function keeps in its own frame are there, as a rule. */
uint64_t prologue_arguments_stored(struct module *module, Dwarf_Die *function, uint64_t entry);

/* Whether the prologue may also store arguments in the caller's part of the stack, as it does for
 * ms_abi. */
bool prologue_may_store_above_frame(struct module *module, Dwarf_Die *function);
