/* One editor, and the one program that it debugs. All threads stop and run together. This is the
 * worker's, as is every handler of a request. */
#pragma once

#include "stub/dap/configuration.h"
#include "stub/dap/link.h"
#include "stub/dap/rehearsal.h"
#include "stub/dap/terminal.h"
#include "stub/present/json.h"
#include "stub/session/call.h"
#include "stub/session/step.h"

enum dap_state {
    STATE_NO_PROGRAM,
    STATE_HELD, /* Stopped until the client has set its breakpoints. */
    STATE_RUNNING,
    STATE_STOPPED,
};

/* Objects that the client names by number, until the program runs again. A number is not used
 * again soon, so one that has gone stale names nothing. */
struct handles {
    UT_array objects; /* void * */
    uint64_t used;    /* Numbers that earlier stops have given out. */
};

struct editor {
    struct dap_server *server;
    struct session *session;
    struct link *link;
    json_t *held_events; /* Those that must follow a response; NULL between requests. */
    json_t *abilities;   /* The arguments of `initialize`, or NULL. */
    unsigned line_shift, column_shift; /* 1 for a client that counts from 0. */
    struct rehearsal rehearsal;
    bool is_configured, has_disconnected;

    /* The program. */
    enum dap_state state;
    struct configuration *configuration; /* The last one, for a restart; or NULL. */
    struct program *program;
    struct terminal *terminal; /* May be NULL. */
    bool awaits_children;      /* Its program has exited, and theirs have not. */
    struct known_source *sources;
    json_t *told_modules; /* By id. */

    /* Running it. */
    uint64_t stopping_signals;
    struct step *step;
    pid_t paused_tid;
    struct known_thread *known_threads;
    struct dap_breakpoint *breakpoints;
    json_int_t last_breakpoint_id;
    UT_array hits; /* struct noted_hit: those that have not been reported yet */

    /* Its last stop. */
    struct event event;
    const char *stop_reason;
    struct source_stop stop;
    uint64_t returned_from; /* See step_returned_from. */
    json_t *thrown;         /* The body for exceptionInfo, at a throw, catch or panic; or NULL. */
    struct call_results results;
    struct shown_stack *stacks;
    uint64_t refreshes; /* How often memory may have changed under the nodes. */
    struct handles frames, nodes;
    struct handles targets; /* uint64_t: addresses for `stepIn` and `goto` */

    struct editor *prev, *next;
};

/* The loop makes it, and then the worker adds it to the server's. */
struct editor *editor_new(struct dap_server *server, struct link *link);
void editor_join(struct editor *editor);

/* Answers a request, or else reports `fault`, which it takes over. */
void editor_serve(struct editor *editor, const struct dap_message *request, struct error *fault);

/* Kills a launched program, and lets an attached one go unless it is stopped and `may_keep`. */
void editor_free(struct editor *editor, bool may_keep);

static inline bool editor_has_process(const struct editor *editor)
{
    return editor->program && program_is_traced(editor->program);
}

/* For a client's capability, such as "supportsMemoryEvent". */
static inline bool editor_supports(const struct editor *editor, const char *ability)
{
    return json_is_true(json_object_get(editor->abilities, ability));
}

/* Takes over `body`, which may be NULL. */
void dap_send_event(struct editor *editor, const char *name, json_t *body);

/* A request to the editor, which does not wait for the response in hand. Takes over `arguments`. */
void dap_send_request(struct editor *editor, const char *command, json_t *arguments);

/* An output event, from any bytes. */
void dap_send_output(struct editor *editor, const char *category, const char *bytes, size_t size);

/* A line of dwstub's own in the editor's console. */
void dap_say(struct editor *editor, const char *format, ...) PRINTF_LIKE(2);

json_int_t handles_add(struct handles *handles, void *object);

/* NULL unless the number is one of this stop's. */
void *handles_find(const struct handles *handles, uint64_t number);

void handles_clear(struct handles *handles, void (*release)(void *object));
