/* Running the program, and telling the client why it has stopped. */
#pragma once

#include "stub/dap/session.h"

/* Makes a new session run control's client. */
void run_init(struct dap_session *session);

/* For a program that has just been started, and again when the client is configured: holds it, lets
 * it run, or reports its entry. */
void run_begin(struct dap_session *session);

/* After session->stopping_signals has changed. */
void run_apply_policy(struct dap_session *session);
