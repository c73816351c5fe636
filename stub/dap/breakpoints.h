/* The breakpoints that the client has set. They outlast an exec and a restart. */
#pragma once

#include "stub/dap/session.h"
#include "stub/inspect/breakpoints/trigger.h"

/* What differs between the four requests that set breakpoints. */
struct breakpoint_kind {
    const char *reason; /* In a stopped event. */

    /* Sets the trigger's place from one element of the request. */
    struct error *(*parse)(struct dap_breakpoint *breakpoint, const json_t *wish);
};

struct dap_breakpoint {
    struct trigger trigger;
    struct dap_session *session;
    const struct breakpoint_kind *kind;
    json_int_t id;
    char *path;          /* Of its source file, as the editor has it; else empty. */
    char *wish;          /* What the client asked for, as JSON. */
    struct error *fault; /* In that, or in arming it. */
    json_t *told;        /* What the client knows of it. */
    struct dap_breakpoint *prev, *next;
    UT_hash_handle hh; /* By `wish`, while its set is being replaced. */
};

/* Adds one to the session, for the caller to fill in and arm. */
struct dap_breakpoint *dap_breakpoint_new(struct dap_session *session,
                                          const struct breakpoint_kind *kind, const char *path);

/* Puts it into the process, if there is one and it has no fault. */
void dap_breakpoint_arm(struct dap_breakpoint *breakpoint);

/* A new Breakpoint object, with its present state. */
json_t *dap_breakpoint_json(const struct dap_breakpoint *breakpoint);

void dap_breakpoint_free(struct dap_breakpoint *breakpoint);

/* A thread's vote to stop. Under all-stop it may wait for its report while others get theirs. */
struct hit {
    pid_t tid;
    uint64_t pc;
    json_int_t id;
    const char *reason;
    struct source_stop stop;
};

/* Puts all of them into the session's process, and announces them. */
void breakpoints_arm(struct dap_session *session);

void breakpoints_disarm(struct dap_session *session);

/* Sends an event for each whose state is not what the client was last told. */
void breakpoints_announce(struct dap_session *session);

/* The reason for the stopped event of session->event, or NULL if no breakpoint has stopped that
 * thread. Sets the event's details in `body`, and session->stop. */
const char *breakpoints_explain(struct dap_session *session, json_t *body);

void breakpoints_free(struct dap_session *session);
