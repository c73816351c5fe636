/* Serves the Debug Adapter Protocol to one client at a time. What outlives a client is here. */
#pragma once

#include "stub/control/control.h"
#include "stub/io/listener.h"
#include "stub/io/worker.h"

struct dap_options {
    const char *comm;
    struct access_policy access;
    bool multi, once;
    bool keep_stopped, detach_on_kill, read_only;
};

struct dap_server {
    const struct dap_options *options;
    struct loop *loop;
    struct control *control;
    struct listener *listener;
    struct worker *worker;
    size_t job_count;            /* Of those that the worker has not finished. */
    struct dap_session *session; /* NULL between clients. */
    pid_t kept_pid;              /* The process that --keep-stopped holds for the next client. */
    struct operation orphaned;   /* For a launch or an attach whose client has gone. */
    bool is_finished;
    struct error *failure;
};

/* Serves until there is nothing left to do or dwstub is told to end. */
MUST_USE struct error *dap_serve(const struct dap_options *options);

/* Frees the session. `loss` is why the client is gone, or NULL if it has disconnected. */
void dap_server_end_session(struct dap_server *server, const char *loss);
