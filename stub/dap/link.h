/* The loop's half of an editor's connection. It reads requests and gives them to the worker one at
 * a time, and sends what the worker and the program have to say. */
#pragma once

#include "protocol/dap/framing.h"
#include "protocol/dap/message.h"
#include "stub/dap/program_output.h"
#include "stub/dap/server.h"

struct link {
    struct dap_server *server;
    struct editor *editor; /* The worker's. */
    struct connection *connection;
    struct dap_decoder decoder;
    json_int_t sequence;
    struct program_output output;

    struct posted_request *waiting; /* Read ahead, so that `disconnect` and `cancel` are seen. */
    size_t waiting_size;
    bool awaits_response;
    uint64_t sequence_in_hand; /* Of the request that the worker was last given. */
    struct worker_piece in_hand;
    bool is_closing;
    bool is_patient; /* The editor is leaving, and its last requests still get their time. */
    atomic_bool is_out_of_patience;
    struct loop_timer retry, patience;

    bool is_for_child;
    struct connection *parent_adapter; /* See forward.h. */
    atomic_bool has_refusal;           /* Of a request of ours. The worker may clear it. */

    struct loop_task greeting; /* The worker's first. */
    struct loop_task farewell; /* For the worker to post once its editor has disconnected. */

    /* Goes to the worker to end the editor, and comes back: see server.c. */
    struct loop_task ending;
    const char *loss;
    bool goes_on;
    struct link *prev, *next;
};

/* These are for the loop. The first takes over the connection. */
struct link *link_new(struct dap_server *server, struct connection *connection, bool is_for_child);

/* Reads no more, and gives the worker the requests that are left. Its work is cancelled if it takes
 * more than a moment. */
void link_close(struct link *link);

/* Once the worker is done with its editor. */
void link_free(struct link *link);

/* Each takes over the message, and gives it its "seq". The second is for the worker. */
void link_send(struct link *link, json_t *message);
void link_post(struct link *link, json_t *message, bool is_response);

/* For the worker: whether the request in hand is no longer worth waiting for. */
static inline bool link_is_cancelled(const struct link *link)
{
    return link->is_out_of_patience || link->in_hand.is_cancelled;
}

/* A new event; it takes over `body`, which may be NULL. */
json_t *dap_event(const char *name, json_t *body);

/* A new output event, from any bytes. */
json_t *dap_output_event(const char *category, const char *bytes, size_t size);
