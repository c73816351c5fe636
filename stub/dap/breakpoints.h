/* The breakpoints that the client has set. They outlast an exec and a restart. */
#pragma once

#include "stub/dap/session.h"

enum {
    DAP_MAX_BREAKPOINTS = 20000 /* In one request. */
};

/* A thread's vote to stop. Under all-stop it may wait for its report while others get theirs. */
struct hit {
    pid_t tid;
    uint64_t pc;
    json_int_t id;
    const char *reason;
    struct source_stop stop;
};

/* Puts them into the session's process, and announces them. */
void breakpoints_arm(struct dap_session *session);

void breakpoints_disarm(struct dap_session *session);

/* Sends an event for each whose state is not what the client was last told. */
void breakpoints_announce(struct dap_session *session);

/* The reason for the stopped event of session->event, or NULL if no breakpoint has stopped that
 * thread. Sets the event's details in `body`, and session->stop. */
const char *breakpoints_explain(struct dap_session *session, json_t *body);

void breakpoints_free(struct dap_session *session);
