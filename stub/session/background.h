/* Reading files on other threads, so that the worker stays free for threads that wait at hooks:
 * downloads that it did without, and libraries that are slow to search. When such a file is ready,
 * it replaces its module, and the probes are placed anew. */
#pragma once

#include "stub/session/hook.h"

/* Searches the program's new modules for its probes. Keeps the loader's `hit` until then. */
void background_search(struct program *program, struct hit *hit);

/* Searches all its modules for `where`, only to fill the cache on disk, after which the worker is
 * quick to search them itself. */
void background_rehearse(struct program *program, const struct where *where);
bool background_is_rehearsing(const struct session *session);

/* For session->background_timer: uses what is ready, and starts the next download. */
void background_advance(struct loop_timer *timer);

/* For when probing ends: tells the probes of libraries that have run without being searched. */
void background_report_unsearched(const struct session *session);

/* Cancels all that is under way. Call it before the session's files go. */
void background_stop(struct session *session);
