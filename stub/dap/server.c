#include "stub/dap/server.h"

#include "base/alloc.h"
#include "base/log.h"
#include "stub/dap/private_socket.h"
#include "stub/dap/stack.h"
#include "stub/guard/guard.h"
#include "stub/io/comm.h"

static void on_client(void *owner, struct connection *connection);

struct error *dap_server_await_children(struct dap_server *server)
{
    if (server->awaits_children)
        return NULL;
    if (listener_is_stdio(server->listener) && !server->side_listener) {
        free(server->side_path);
        server->side_path = private_socket_path();
        AUTO_FREE char *comm = xasprintf("unix:%s", server->side_path);
        TRY(listener_open(server->loop, comm, &(struct access_policy){ 0 },
                          &server->side_listener));
        listener_silence(server->side_listener);
    }
    TRY(listener_accept(server->side_listener ?: server->listener, on_client, server));
    server->awaits_children = true;
    return NULL;
}

static void on_client(void *owner, struct connection *connection)
{
    struct dap_server *server = owner;
    server->awaits_children = false;
    if (!server->link) {
        server->link = link_new(server, connection, false);
        return;
    }
    struct link *link = link_new(server, connection, true);
    link->sequence = server->side_listener != NULL; /* Its own adapter has answered `initialize`. */
    DL_APPEND(server->children, link);
    error_free(dap_server_await_children(server));
}

static void await_client(struct dap_server *server)
{
    server->failure = listener_accept(server->listener, on_client, server);
}

static void end_children(struct dap_server *server)
{
    for (struct link *link = server->children; link; link = link->next)
        dap_server_end_link(link, NULL);
}

static void on_editor_ended(struct loop_task *task)
{
    struct link *link = CONTAINER_OF(task, struct link, ending);
    struct dap_server *server = link->server;
    if (link != server->link) {
        DL_DELETE(server->children, link);
        link_free(link);
        return;
    }
    const char *loss = link->loss;
    if (!link->goes_on && !server->is_finished)
        connection_drain(link->connection);
    server->is_finished |= !link->goes_on;
    link_free(TAKE(server->link));
    end_children(server);
    if (server->is_finished)
        return;
    if (loss)
        log_line("Remote side has terminated connection (%s).  dwstub will reopen the connection.",
                 loss);
    await_client(server);
}

static void end_editor(struct loop_task *task)
{
    struct link *link = CONTAINER_OF(task, struct link, ending);
    struct dap_server *server = link->server;
    if (link->editor->has_disconnected)
        link->loss = NULL;
    link->goes_on &= link->loss || server->options->multi;
    editor_free(link->editor, link->goes_on && server->options->keep_stopped);
    task->run = on_editor_ended;
    loop_post(server->loop, task);
}

void dap_server_end_link(struct link *link, const char *loss)
{
    if (!link || link->is_closing)
        return;
    struct dap_server *server = link->server;
    link_close(link);
    link->loss = loss;
    link->goes_on =
        link == server->link && !server->options->once && !listener_is_stdio(server->listener);
    link->ending.run = end_editor;
    loop_post(server->session->bridge->worker->loop, &link->ending);
}

static void list_threads(struct loop_task *task)
{
    struct dap_server *server = CONTAINER_OF(task, struct dap_server, thread_listing);
    server->is_listing_threads = false;
    for (struct editor *editor = server->editors; editor; editor = editor->next) {
        if (editor->state == STATE_RUNNING) {
            program_list_threads(editor->program);
            threads_announce(editor);
        }
    }
}

static void on_thread_news(struct loop_timer *timer)
{
    struct dap_server *server = CONTAINER_OF(timer, struct dap_server, thread_news);
    if (!server->is_finished && !atomic_exchange(&server->is_listing_threads, true))
        loop_post(server->session->bridge->worker->loop, &server->thread_listing);
}

static struct error *serve(struct dap_server *server)
{
    const struct dap_options *options = server->options;
    struct termination termination;
    slow_work_forbid();
    guard_watch_termination(server->loop, &termination);
    TRY(listener_open(server->loop, options->comm, &options->access, &server->listener));
    if (listener_is_stdio(server->listener)) /* Editors show an adapter's stderr as a fault. */
        listener_silence(server->listener);
    struct control *control = control_new(server->loop);
    control->read_only = options->read_only;
    control->detach_on_kill = options->detach_on_kill;
    control->thread_news = &server->thread_news;
    server->session = session_new_for_server(control);
    server->failure = worker_start(server->session->bridge->worker);
    if (!server->failure)
        await_client(server);
    while (!termination.signal && !server->is_finished && !server->failure)
        loop_turn(server->loop);

    server->is_finished = true;
    dap_server_end_link(server->link, NULL);
    end_children(server);
    listener_close(server->listener);
    listener_close(server->side_listener);
    session_end_for_server(server->session);
    loop_stop_timer(server->loop, TAKE(control->thread_news)); /* An escort outlasts the server. */
    control_free(control);
    free(server->side_path);
    return server->failure;
}

struct error *dap_serve(const struct dap_options *options)
{
    if (options->lent_terminal)
        return terminal_lend(options->lent_terminal);
    TRY(guard_start(comm_reads_terminal(options->comm)));
    struct dap_server server = { options, loop_new(), .thread_news.expired = on_thread_news,
                                 .thread_listing.run = list_threads };
    struct error *error = serve(&server);
    loop_free(server.loop);
    return error;
}
