/* Serves the Debug Adapter Protocol to one client at a time. What outlives a client is here. */
#pragma once

#include "stub/io/listener.h"
#include "stub/session/session.h"

struct dap_options {
    const char *comm;
    struct access_policy access;
    bool multi, once;
    bool keep_stopped, detach_on_kill, read_only;
};

struct dap_server {
    const struct dap_options *options;
    struct loop *loop;
    struct session *session;
    pid_t kept_pid; /* The worker's: what --keep-stopped holds for the next editor. */

    /* The loop's. */
    struct listener *listener;
    struct link *link; /* NULL between editors. */
    bool is_finished;
    struct error *failure;

    /* For the worker to post once its editor has disconnected. */
    struct loop_task farewell;

    /* Goes to the worker to end its editor, and comes back. */
    struct loop_task ending;
    const char *loss;
    bool goes_on;
};

/* Serves until there is nothing left to do or dwstub is told to end. */
MUST_USE struct error *dap_serve(const struct dap_options *options);

/* On the loop: ends the editor that is being served. `loss` is why it is gone, or NULL. */
void dap_server_end_link(struct dap_server *server, const char *loss);
