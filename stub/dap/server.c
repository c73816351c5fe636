#include "stub/dap/server.h"

#include "base/log.h"
#include "stub/dap/session.h"
#include "stub/guard/guard.h"
#include "stub/io/comm.h"

static void on_client(void *owner, struct connection *connection)
{
    struct dap_server *server = owner;
    server->session = dap_session_new(server, connection);
}

static void await_client(struct dap_server *server)
{
    server->failure = listener_accept(server->listener, on_client, server);
    server->is_finished = server->failure != NULL;
}

/* A launched program ends with its editor, which had its output. */
static void let_go(struct process *process)
{
    if (process->attached || error_discard(process_kill(process, NULL)))
        process_detach(process, NULL);
}

static void on_orphaned(struct operation *operation UNUSED, struct process *process,
                        struct error *error)
{
    error_free(error);
    if (process)
        let_go(process);
}

void dap_server_end_session(struct dap_server *server, const char *loss)
{
    const struct dap_options *options = server->options;
    bool goes_on =
        !options->once && !listener_is_stdio(server->listener) && (loss || options->multi);
    bool was_stopped = server->session->state != STATE_RUNNING;
    struct process *process = dap_process(server->session);
    if (!loss && !goes_on)
        connection_drain(server->session->connection);
    dap_session_free(TAKE(server->session));
    control_reset_client(server->control);

    if (process && process->attached && was_stopped && options->keep_stopped && goes_on)
        server->kept_pid = process->pid;
    else if (process)
        let_go(process);

    server->is_finished = !goes_on;
    if (goes_on && loss)
        log_line("Remote side has terminated connection (%s).  dwstub will reopen the connection.",
                 loss);
    if (goes_on)
        await_client(server);
}

/* Processes go first: what follows may wait for a worker. */
static void shut_down(struct dap_server *server)
{
    listener_close(server->listener);
    dap_session_free(server->session);
    control_free(server->control);
    if (server->job_count > 0) { /* Nobody wants its result, and a download could take minutes. */
        guard_finish(0);
        _exit(EXIT_SUCCESS);
    }
    worker_free(server->worker);
}

static struct error *serve(struct dap_server *server)
{
    const struct dap_options *options = server->options;
    struct termination termination;
    guard_watch_termination(server->loop, &termination);
    TRY(listener_open(server->loop, options->comm, &options->access, &server->listener));
    server->worker = worker_new(server->loop);
    server->control = control_new(server->loop);
    server->control->read_only = options->read_only;
    server->control->detach_on_kill = options->detach_on_kill;
    await_client(server);
    while (!termination.signal && !server->is_finished)
        loop_turn(server->loop);
    shut_down(server);
    return server->failure;
}

struct error *dap_serve(const struct dap_options *options)
{
    TRY(guard_start(comm_reads_terminal(options->comm)));
    struct dap_server server = { options, loop_new(), .orphaned = { on_orphaned } };
    struct error *error = serve(&server);
    loop_free(server.loop);
    return error;
}
