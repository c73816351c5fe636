/* Which files a core's program had loaded, and where. For dwarf/core/core.c alone. */
#pragma once

#include "dwarf/core/core.h"

/* Fills in the core's modules. `executable` is as for core_open. */
MUST_USE struct error *core_map_files(struct core *core, const char *executable);
