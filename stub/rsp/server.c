#include "stub/rsp/server.h"

#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/slow.h"
#include "protocol/rsp/signals.h"
#include "stub/guard/guard.h"
#include "stub/io/comm.h"
#include "stub/rsp/breakpoints.h"
#include "stub/rsp/files.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/trace.h"
#include "stub/session/session.h"

enum {
    /* A thread that does not stop has no registers to show, so a slow disk is worth waiting for. */
    PATIENCE_MS = 1000,
    /* How long a client with nothing left to debug gets to close the connection itself. */
    FAREWELL_MS = 500,
};

struct error *server_launch(struct server *server, const struct run_settings *settings,
                            struct operation *operation)
{
    CLEANUP(streams_close) struct streams streams;
    TRY(streams_open(server->control, settings->redirections, &streams));
    struct launch launch = {
        .standard_fds = streams.fds,
        .program = settings->command[0],
        .arguments = settings->command + 1,
        .shell_text = settings->shell_text,
        .wrapper = server->options->wrapper,
        .environment = settings->environment,
        .directory = settings->directory,
        .with_shell = settings->with_shell,
        .disable_randomization = settings->disable_randomization,
    };
    return control_launch(server->control, &launch, operation);
}

void server_note_process(struct server *server, const struct process *process, const char *program)
{
    server->has_run = true;
    if (!program) {
        log_line("Attached; pid = %d", process->pid);
        return;
    }
    log_line("Process %s created; pid = %d", program, process->pid);
    if (!server->on_stdio)
        spawn_give_terminal(process->pid);
}

void server_log_exit(const struct event *event)
{
    spawn_give_terminal(0);
    log_line("%s", "");
    if (WIFEXITED(event->status))
        log_line("Child exited with status %d", WEXITSTATUS(event->status));
    else
        log_line("Child terminated with signal = 0x%x (SIG%s)",
                 signal_to_gdb(WTERMSIG(event->status)),
                 sigabbrev_np(WTERMSIG(event->status)) ?: "RT");
}

struct error *server_log_failure(struct error *error)
{
    if (error)
        log_line("dwstub: %s", error->message);
    return error;
}

static void fail(struct server *server, struct error *error)
{
    server->failure = error;
    server->finished |= error != NULL;
}

static void on_client(void *owner, struct connection *connection)
{
    struct server *server = owner;
    client_breakpoints_forget_persistent(server->control);
    server->client = client_new(server, connection);
    if (server->options->once)
        listener_close(TAKE(server->listener));
}

static void await_client(struct server *server)
{
    fail(server, listener_accept(server->listener, on_client, server));
}

static void take_unattended_events(struct control_client *taker)
{
    struct server *server = CONTAINER_OF(taker, struct server, unattended);
    struct event event;
    while (control_next_event(server->control, &event)) {
        struct thread *thread = control_find_thread(server->control, event.tid);
        if (event.kind == EVENT_PROCESS_EXITED)
            server_log_exit(&event);
        else if (thread)
            error_free(thread_resume(
                thread, (struct resume){ INTENT_CONTINUE, .signal = event_signal(&event) }));
    }
}

static void drop_client(struct server *server)
{
    client_free(TAKE(server->client));
    control_reset_client(server->control);
    server->control->client = &server->unattended;
}

static void leave_unattended(const struct server *server, struct process *process)
{
    if ((process->attached && !server->options->keep_stopped) ||
        server_keeps_tracing(server, process))
        process_continue(process);
}

/* An attach whose client left before it was done. */
static void on_orphaned(struct operation *operation, struct process *process, struct error *error)
{
    error_free(error);
    if (process)
        leave_unattended(CONTAINER_OF(operation, struct server, orphaned), process);
}

static bool has_work_left(const struct server *server)
{
    return server->persistent || !server->has_run || control_next_process(server->control, NULL) ||
           control_has_exit_to_report(server->control);
}

void server_lose_client(struct server *server, const char *reason)
{
    drop_client(server);
    if (!has_work_left(server))
        return;
    if (server->options->once || server->on_stdio) {
        server->finished = true;
        return;
    }
    FOR_EACH_PROCESS(process, server->control)
        leave_unattended(server, process);
    log_line("Remote side has terminated connection (%s).  dwstub will reopen the connection.",
             reason);
    await_client(server);
}

static void on_farewell(struct loop_timer *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, farewell);
    if (server->client && !has_work_left(server))
        drop_client(server);
}

/* As gdbserver does, it stays until a program that it launched has ended, even after a detach: the
 * terminal and whoever waits for dwstub expect that. */
static bool is_done(struct server *server)
{
    const struct client *client = server->client;
    if (client)
        server->persistent = server->options->multi || client->extended;
    if (server->finished || has_work_left(server))
        return server->finished;
    if (!client) {
        listener_close(TAKE(server->listener));
        return server->on_stdio || !control_has_detached_children(server->control);
    }
    if (!client->notifying && client->request == REQUEST_NONE &&
        !loop_timer_is_running(&server->farewell))
        loop_start_timer(server->loop, &server->farewell, FAREWELL_MS * NS_PER_MS);
    return false;
}

static void on_started(struct operation *operation, struct process *process, struct error *error)
{
    struct server *server = CONTAINER_OF(operation, struct server, startup);
    fail(server, error);
    if (!process)
        return;
    server->just_attached = process->attached;
    server_note_process(server, process, process->attached ? NULL : server->run.command[0]);
    await_client(server);
}

static void start(struct server *server)
{
    const struct server_options *options = server->options;
    if (options->attach_pid)
        fail(server, control_attach(server->control, options->attach_pid, &server->startup));
    else if (server->run.command)
        fail(server, server_launch(server, &server->run, &server->startup));
    else
        await_client(server);

    /* These bind the client, not the command line. */
    server->control->read_only = options->read_only;
    server->control->detach_on_kill = options->detach_on_kill;
}

/* Processes go first: what follows may wait for a slow client or a worker. */
void server_shut_down(struct server *server)
{
    struct client *client = server->client;
    loop_stop_timer(server->loop, &server->farewell);
    listener_close(TAKE(server->listener));
    FOR_EACH_PROCESS(process, server->control)
        log_line("%s process %d", process->outlives_dwstub ? "Detaching from" : "Killing",
                 process->pid);
    if (client && server->finished)
        connection_drain(client->connection);
    if (client)
        drop_client(server);
    control_end_processes(server->control);
    for (const struct packet_family *const *family = packet_families; *family; family++) {
        if ((*family)->end_server)
            (*family)->end_server(server);
    }
    control_free(server->control);
    spawn_give_terminal(0);
}

static struct error *serve(struct server *server)
{
    const struct server_options *options = server->options;
    struct termination termination;
    slow_work_forbid();
    guard_watch_termination(server->loop, &termination);
    TRY(listener_open(server->loop, options->comm, &options->access, &server->listener));
    server->on_stdio = listener_is_stdio(server->listener);
    server->control = control_new(server->loop);
    server->session = session_new_for_server(server->control);
    server->control->client = &server->unattended;
    server->control->patience_ns = PATIENCE_MS * NS_PER_MS;
    server->run = (struct run_settings){
        .command = dupargv(options->command),
        .with_shell = options->with_shell,
        .disable_randomization = options->disable_randomization,
    };
    start(server);
    while (!termination.signal && !is_done(server))
        loop_turn(server->loop);
    server_shut_down(server);
    return server->failure;
}

struct error *server_run(const struct server_options *options)
{
    TRY(guard_start(comm_reads_terminal(options->comm)));
    struct server server = {
        .options = options,
        .loop = loop_new(),
        .persistent = options->multi,
        .unattended = { take_unattended_events },
        .startup = { on_started },
        .orphaned = { on_orphaned },
        .farewell = { .expired = on_farewell },
    };
    struct error *error = serve(&server);
    loop_free(server.loop);
    return error;
}
