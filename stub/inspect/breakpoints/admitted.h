/* The one way in which probes, editors' breakpoints and steps put a trap into a program. */
#pragma once

#include "dwarf/where/where.h"
#include "stub/control/breakpoint.h"

/* Inserts `breakpoint`, of which only the ops need be set, if where_admit admits the site. */
MUST_USE struct error *admitted_insert(struct process *process, struct modules *modules,
                                       const struct where_place *site,
                                       struct breakpoint *breakpoint);
