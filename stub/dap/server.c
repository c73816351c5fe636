#include "stub/dap/server.h"

#include "base/log.h"
#include "stub/dap/editor.h"
#include "stub/guard/guard.h"
#include "stub/io/comm.h"

static void on_client(void *owner, struct connection *connection)
{
    struct dap_server *server = owner;
    server->link = link_new(server, connection);
}

static void await_client(struct dap_server *server)
{
    server->failure = listener_accept(server->listener, on_client, server);
}

static void on_editor_ended(struct loop_task *task)
{
    struct dap_server *server = CONTAINER_OF(task, struct dap_server, ending);
    if (!server->goes_on && !server->is_finished)
        connection_drain(server->link->connection);
    link_free(TAKE(server->link));
    server->is_finished |= !server->goes_on;
    if (server->is_finished)
        return;
    if (server->loss)
        log_line("Remote side has terminated connection (%s).  dwstub will reopen the connection.",
                 server->loss);
    await_client(server);
}

static void end_editor(struct loop_task *task)
{
    struct dap_server *server = CONTAINER_OF(task, struct dap_server, ending);
    struct editor *editor = server->link->editor;
    if (editor->has_disconnected)
        server->loss = NULL;
    server->goes_on &= server->loss || server->options->multi;
    editor_free(editor, server->goes_on && server->options->keep_stopped);
    task->run = on_editor_ended;
    loop_post(server->loop, task);
}

void dap_server_end_link(struct dap_server *server, const char *loss)
{
    if (!server->link || server->link->is_closing)
        return;
    link_close(server->link);
    server->loss = loss;
    server->goes_on = !server->options->once && !listener_is_stdio(server->listener);
    server->ending.run = end_editor;
    loop_post(server->session->bridge->worker->loop, &server->ending);
}

static void on_farewell(struct loop_task *task)
{
    dap_server_end_link(CONTAINER_OF(task, struct dap_server, farewell), NULL);
}

static struct error *serve(struct dap_server *server)
{
    const struct dap_options *options = server->options;
    struct termination termination;
    slow_work_forbid();
    guard_watch_termination(server->loop, &termination);
    TRY(listener_open(server->loop, options->comm, &options->access, &server->listener));
    struct control *control = control_new(server->loop);
    control->read_only = options->read_only;
    control->detach_on_kill = options->detach_on_kill;
    server->session = session_new_for_server(control);
    server->failure = worker_start(server->session->bridge->worker);
    if (!server->failure)
        await_client(server);
    while (!termination.signal && !server->is_finished && !server->failure)
        loop_turn(server->loop);

    server->is_finished = true;
    dap_server_end_link(server, NULL);
    listener_close(server->listener);
    session_end_for_server(server->session);
    control_free(control);
    return server->failure;
}

struct error *dap_serve(const struct dap_options *options)
{
    TRY(guard_start(comm_reads_terminal(options->comm)));
    struct dap_server server = { options, loop_new(), .farewell.run = on_farewell };
    struct error *error = serve(&server);
    loop_free(server.loop);
    return error;
}
