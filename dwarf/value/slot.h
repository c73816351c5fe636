/* What a function's machine code does with a slot of its stack frame. `host` is a machine frame
 * that has debug information. Answers are kept for each variable. */
#pragma once

#include "dwarf/value/variable.h"

/* For a variable that lies at `address`. False only if no instruction accesses it, or takes its
 * address. */
bool slot_may_be_named(const struct frame *host, const struct variable *variable, uint64_t address);

/* For an argument that the function copies to `address`: whether a store that fills a part of it
 * is yet to come. Optimisers move those behind what the line table calls the prologue. */
bool slot_awaits_store(const struct frame *host, const struct variable *variable, uint64_t address);
