/* Requests that need debug information. Each is deferred, and done by the session's worker. */
#pragma once

#include "stub/rsp/client.h"
#include "stub/session/session.h"

/* The start of a larger object, which came from malloc. */
struct job {
    /* On the worker. */
    struct error *(*work)(struct job *job, struct session *session);

    /* Then on the loop, with that error, unless the client has gone. The result answers the
     * request.
     */
    struct error *(*finish)(struct job *job, struct client *client, struct error *error);

    /* Frees what the object points to. May be NULL. */
    void (*release)(struct job *job);

    struct loop_task task;
    struct session *session;
    struct client *client;
    uint64_t start_ns;
    struct loop_timer keep_waiting;
    struct error *error;
};

/* Takes over the job. The result is for the request's handler to return. */
MUST_USE struct error *client_start_job(struct client *client, struct job *job);

/* Whether it has taken so long that the user may have lost patience. */
bool job_is_slow(const struct job *job);

/* For when another packet comes: cancels a slow job, and is true. lldb stops waiting after a while,
 * and would take the late answer for that packet's. */
bool client_gives_up_job(struct client *client);

/* Cancels the client's job, and takes its recorded entries out of the programs. */
void jobs_drop_client(struct client *client);
void jobs_end_server(struct server *server);
