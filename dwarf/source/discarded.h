/* Telling the debug information of live code from that of code which the linker discarded.
 *
 * The linker leaves the latter in place, as if its section were at 0 or at a tombstone such as 1 or
 * -1. An address further into such a section is then a small number, which in a
 * position-independent file is also the address of some live code. */
#pragma once

#include "dwarf/module/module.h"
#include "dwarf/span.h"

enum {
    FUNCTION_MAX_PADDING = 256 /* Before a function in its section. */
};

/* Whether an unbiased range of `die` is live. A unit's DIE also answers for its line sequences.
 * For a block or an inlined copy, that is certain only if its function is not discarded. */
bool range_is_live(struct module *module, Dwarf_Die *die, struct span range);

/* Whether a subprogram has addresses, but the code there is not its own. That includes a duplicate
 * of an inline function or a template, which a linker may point at the copy that it kept. */
bool function_is_discarded(struct module *module, Dwarf_Die *function);
