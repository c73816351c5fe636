/* The threads and frames that the client has been shown. */
#pragma once

#include "stub/dap/session.h"

/* The frame with this id, until the request has been answered or has changed the program. */
MUST_USE struct error *stack_find_frame(struct dap_session *session, uint64_t id,
                                        struct frame **frame);

/* Where in the source a thread is shown to be. */
struct source_stop stack_stop_of(const struct dap_session *session, pid_t tid);

/* Has every stack unwound anew, after a write. Ids stay good unless their frames have changed. */
void stacks_refresh(struct dap_session *session);

/* Makes every frame id and variables reference stale. */
void stacks_forget(struct dap_session *session);

/* Sends an event for each thread that has come or gone since the last call. */
void threads_announce(struct dap_session *session);

/* Announces that all have gone. */
void threads_forget(struct dap_session *session);
