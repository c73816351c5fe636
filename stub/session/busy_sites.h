/* Finding windows for a debugger's busy traps (stub/control/busy.h), while the program runs on. For
 * this folder alone. */
#pragma once

#include "stub/session/model.h"

/* For session->site_watcher. */
void busy_site_plan(struct site_watcher *watcher, struct process *process, uint64_t address);
