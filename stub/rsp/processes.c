/* Attaching to, detaching from and killing processes. */
#include "base/log.h"
#include "stub/rsp/breakpoints.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/stop.h"
#include "stub/rsp/trace.h"

static void on_attached(struct operation *operation, struct process *process, struct error *error)
{
    struct client *client = client_of(operation);
    if (error) {
        client_finish(client, server_log_failure(error));
        return;
    }
    server_note_process(client->server, process, NULL);
    client->selected = (struct thread_id){ process->pid, THREAD_ID_ANY };
    if (client->non_stop) {
        process_continue(process); /* The client stops the threads that it wants stopped. */
        error = client_ok(client);
    } else {
        stop_add_status(client, &client->reply, process_next_thread(process, NULL));
    }
    client_finish(client, error);
}

static struct error *attach(struct client *client, struct cursor *args)
{
    pid_t pid = (pid_t)cursor_hex_up_to(args, INT32_MAX);
    TRY(cursor_check_end(args));
    TRY(client_check_extended(client));
    return server_log_failure(
        control_attach(client->control, pid, client_await(client, on_attached)));
}

/* The process that the packet names, or else the selected one. It is NULL, without an error, if
 * it has just exited: the client gets what it wanted and need not hear of the exit. */
static struct error *read_process(struct client *client, struct cursor *args,
                                  struct process **process)
{
    bool named = cursor_accept(args, ";");
    pid_t pid = named ? (pid_t)cursor_hex_up_to(args, INT32_MAX) : client->selected.pid;
    TRY(cursor_check_end(args));

    /* Without the multiprocess extension, gdb makes up a pid. */
    if (named && client_has(client, CLIENT_MULTIPROCESS))
        *process = control_find_process(client->control, pid);
    else
        *process = control_find_process(client->control, pid) ?: client_process(client);
    if (*process)
        pid = (*process)->pid;
    if (control_discard_exit(client->control, pid) || *process)
        return NULL;
    return error_new(ERROR_NOT_FOUND, "process %d is not being debugged", pid);
}

static struct error *detach(struct client *client, struct cursor *args)
{
    struct process *process;
    TRY(read_process(client, args, &process));
    if (!process)
        return client_ok(client);
    /* The breakpoints in the memory of a vfork child are its parent's. */
    bool persists = !process->vfork_parent && client_breakpoints_persist(process);
    if (persists || server_keeps_tracing(client->server, process)) {
        log_line("Process %d runs on, still traced for its tracepoints or dprintf", process->pid);
        client_breakpoints_remove(process);
        process_continue(process);
        return client_ok(client);
    }
    log_line("Detaching from process %d", process->pid);
    process_detach(process, client_await(client, client_reply_when_done));
    return NULL;
}

static struct error *kill_one(struct client *client, struct cursor *args)
{
    struct process *process;
    TRY(read_process(client, args, &process));
    if (!process)
        return client_ok(client);
    return process_kill(process, client_await(client, client_reply_when_done));
}

struct error *client_kill_all(struct client *client)
{
    for (struct process *process; (process = control_next_process(client->control, NULL));)
        TRY(process_kill(process, NULL));
    return NULL;
}

static struct error *kill_all(struct client *client, struct cursor *args UNUSED)
{
    struct process *given =
        control_find_process(client->control, client->server->options->attach_pid);
    if (given && client->dialect->kills_to_quit) {
        log_line("Detaching from process %d: lldb asks for a kill even when it only quits",
                 given->pid);
        process_detach(given, NULL);
    } else {
        TRY(client_kill_all(client));
        log_line("Killing all inferiors");
    }
    if (client->dialect->expects_kill_reply)
        buffer_printf(&client->reply, "X%02x", client->dialect->signal_to_client(SIGKILL));
    else
        client->request = REQUEST_UNANSWERED;
    return NULL;
}

static struct error *was_attached(struct client *client, struct cursor *args)
{
    const struct process *process = client_process(client);
    if (cursor_accept(args, ":"))
        process = control_find_process(client->control, (pid_t)cursor_hex_up_to(args, INT32_MAX));
    TRY(cursor_check_end(args));
    if (!process)
        return error_new(ERROR_NOT_FOUND, "there is no such process");
    buffer_add_char(&client->reply, process->attached ? '1' : '0');
    return NULL;
}

struct error *client_check_extended(const struct client *client)
{
    if (client->extended || client->server->options->multi)
        return NULL;
    return error_new(ERROR_DENIED, "this needs extended mode; use 'target extended-remote', or "
                                   "start dwstub with --multi");
}

static void drop_client(struct client *client)
{
    control_replace_operation(client->control, &client->operation, &client->server->orphaned);
}

static const struct packet packets[] = {
    { "vAttach;", 0, .handle = attach },
    { "D", 0, detach, .feature = "fork-events+;vfork-events+;exec-events+" },
    { "vKill", 0, .handle = kill_one },
    { "k", NO_ARGUMENTS, .handle = kill_all },
    { "qAttached", 0, .handle = was_attached },
    { 0 },
};

const struct packet_family process_packets = { packets, .drop_client = drop_client };
