/* The one place of a WHERE_MEMORY: who changes a variable, and from what to what.
 *
 * The kernel logs each write without stopping the thread, so the bytes that were written must be
 * worked out: from memory, where no later write has come, or else from the instruction. Where the
 * kernel refuses that log and traps are allowed, a watchpoint stops the thread instead. */
#pragma once

#include "stub/session/probe.h"

/* Finds the address, and sets place->watcher. */
MUST_USE struct error *watcher_prepare(struct probe_place *place);

MUST_USE struct error *watcher_start(struct watcher *watcher);

/* Tells the program's probes of all the writes that have been logged. */
void watchers_drain(struct program *program);

/* Accepts NULL. */
void watcher_free(struct watcher *watcher);
