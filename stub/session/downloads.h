/* Fetches the debug files that the worker did without because a thread was waiting for it. That
 * takes a third thread. When a file has come, the probes are placed anew in its module. */
#pragma once

#include "stub/session/model.h"

/* For session->download_timer: starts the next download, or uses the last. */
void downloads_advance(struct loop_timer *timer);

/* Cancels what is on its way. Call it before the session's files go. */
void downloads_stop(struct session *session);
