/* One editor's connection, and the one program that it debugs. All threads stop and run together.
 */
#pragma once

#include "protocol/dap/framing.h"
#include "protocol/dap/message.h"
#include "stub/dap/configuration.h"
#include "stub/dap/program_output.h"
#include "stub/dap/server.h"
#include "stub/inspect/breakpoints/placement.h"
#include "stub/inspect/step/step.h"
#include "stub/present/json.h"

enum dap_state {
    STATE_NO_PROGRAM,
    STATE_HELD, /* Stopped until the client has set its breakpoints. */
    STATE_RUNNING,
    STATE_STOPPED,
};

struct dap_request {
    struct dap_message message;
    json_t *body;     /* Of the response, for the handler to fill in. */
    bool is_deferred; /* Set by a handler that will have dap_respond called itself. */
};

/* Objects that the client names by number, until the program runs again. A number is not used
 * again soon, so one that has gone stale names nothing. */
struct handles {
    UT_array objects; /* void * */
    uint64_t used;    /* Numbers that earlier stops have given out. */
};

struct dap_session {
    struct dap_server *server;
    struct control *control;
    struct connection *connection;
    struct dap_decoder decoder;
    struct dap_request request; /* No other is read until it has been answered. */
    json_t *held_events;        /* Those that must follow its response; NULL between requests. */
    json_int_t sequence;
    unsigned line_shift, column_shift; /* 1 for a client that counts from 0. */
    bool is_configured, has_disconnected;
    struct loop_timer farewell;

    /* The program. */
    enum dap_state state;
    struct configuration *configuration; /* The last one, for a restart; or NULL. */
    struct preparation *preparation;     /* An attach that the worker is getting ready. */
    struct operation operation;
    struct target *target;
    pid_t pid; /* 0 for a core. */
    struct placer placer;
    struct program_output output;

    /* Running it. */
    struct control_client client;
    uint64_t stopping_signals;
    struct step *step;
    pid_t paused_tid;
    struct known_thread *known_threads;
    struct dap_breakpoint *breakpoints;
    json_int_t last_breakpoint_id;
    UT_array hits; /* struct hit: those that have not been reported yet */

    /* Its last stop. */
    struct event event;
    struct source_stop stop;
    struct shown_stack *stacks;
    struct handles frames, nodes;
};

/* Takes over the connection. */
struct dap_session *dap_session_new(struct dap_server *server, struct connection *connection);

/* Takes its breakpoints out of the process, and leaves that to the caller. Accepts NULL. */
void dap_session_free(struct dap_session *session);

/* NULL for a core, and for a process that has gone. */
struct process *dap_process(const struct dap_session *session);

/* Answers the request that is open: with `error`, which it takes over, or else with its body. */
void dap_respond(struct dap_session *session, struct error *error);

/* Takes over `body`, which may be NULL. */
void dap_send_event(struct dap_session *session, const char *name, json_t *body);

/* An output event, from any bytes. */
void dap_send_output(struct dap_session *session, const char *category, const char *bytes,
                     size_t size);

/* A line of dwstub's own in the editor's console. */
void dap_say(struct dap_session *session, const char *format, ...) PRINTF_LIKE(2);

json_int_t handles_add(struct handles *handles, void *object);

/* NULL unless the number is one of this stop's. */
void *handles_find(const struct handles *handles, uint64_t number);

void handles_clear(struct handles *handles, void (*release)(void *object));
