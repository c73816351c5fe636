/* Attaching to, detaching from and killing processes. */
#include "base/log.h"
#include "stub/rsp/breakpoints.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/stop.h"
#include "stub/rsp/trace.h"

static void on_attached(struct operation *operation, struct process *process, struct error *error)
{
    struct session *session = session_of(operation);
    if (error) {
        session_finish(session, server_log_failure(error));
        return;
    }
    server_note_process(session->server, process, NULL);
    session->selected = (struct thread_id){ process->pid, THREAD_ID_ANY };
    if (session->non_stop) {
        process_continue(process); /* The client stops the threads that it wants stopped. */
        error = session_ok(session);
    } else {
        stop_add_status(session, &session->reply, process_next_thread(process, NULL));
    }
    session_finish(session, error);
}

static struct error *attach(struct session *session, struct cursor *args)
{
    pid_t pid = (pid_t)cursor_hex_up_to(args, INT32_MAX);
    TRY(cursor_check_end(args));
    TRY(session_check_extended(session));
    return server_log_failure(
        control_attach(session->control, pid, session_await(session, on_attached)));
}

/* The process that the packet names, or else the selected one. It is NULL, without an error, if
 * it has just exited: the client gets what it wanted and need not hear of the exit. */
static struct error *read_process(struct session *session, struct cursor *args,
                                  struct process **process)
{
    bool named = cursor_accept(args, ";");
    pid_t pid = named ? (pid_t)cursor_hex_up_to(args, INT32_MAX) : session->selected.pid;
    TRY(cursor_check_end(args));

    /* Without the multiprocess extension, gdb makes up a pid. */
    if (named && session_has(session, CLIENT_MULTIPROCESS))
        *process = control_find_process(session->control, pid);
    else
        *process = control_find_process(session->control, pid) ?: session_process(session);
    if (*process)
        pid = (*process)->pid;
    if (control_discard_exit(session->control, pid) || *process)
        return NULL;
    return error_new(ERROR_NOT_FOUND, "process %d is not being debugged", pid);
}

static struct error *detach(struct session *session, struct cursor *args)
{
    struct process *process;
    TRY(read_process(session, args, &process));
    if (!process)
        return session_ok(session);
    if (client_breakpoints_persist(process) || server_keeps_tracing(session->server, process)) {
        log_line("Process %d runs on, still traced for its tracepoints or dprintf", process->pid);
        client_breakpoints_remove(process);
        process_continue(process);
        return session_ok(session);
    }
    log_line("Detaching from process %d", process->pid);
    process_detach(process, session_await(session, session_reply_when_done));
    return NULL;
}

static struct error *kill_one(struct session *session, struct cursor *args)
{
    struct process *process;
    TRY(read_process(session, args, &process));
    if (!process)
        return session_ok(session);
    return process_kill(process, session_await(session, session_reply_when_done));
}

struct error *session_kill_all(struct session *session)
{
    for (struct process *process; (process = control_next_process(session->control, NULL));)
        TRY(process_kill(process, NULL));
    return NULL;
}

static struct error *kill_all(struct session *session, struct cursor *args UNUSED)
{
    TRY(session_kill_all(session));
    log_line("Killing all inferiors");
    if (session->dialect->expects_kill_reply)
        buffer_printf(&session->reply, "X%02x", session->dialect->signal_to_client(SIGKILL));
    else
        session->request = REQUEST_UNANSWERED;
    return NULL;
}

static struct error *was_attached(struct session *session, struct cursor *args)
{
    const struct process *process = session_process(session);
    if (cursor_accept(args, ":"))
        process = control_find_process(session->control, (pid_t)cursor_hex_up_to(args, INT32_MAX));
    TRY(cursor_check_end(args));
    if (!process)
        return error_new(ERROR_NOT_FOUND, "there is no such process");
    buffer_add_char(&session->reply, process->attached ? '1' : '0');
    return NULL;
}

struct error *session_check_extended(const struct session *session)
{
    if (session->extended || session->server->options->multi)
        return NULL;
    return error_new(ERROR_DENIED, "this needs extended mode; use 'target extended-remote', or "
                                   "start dwstub with --multi");
}

static void end_session(struct session *session)
{
    control_replace_operation(session->control, &session->operation, &session->server->orphaned);
}

static const struct packet packets[] = {
    { "vAttach;", 0, .handle = attach },
    { "D", 0, detach, .feature = "fork-events+;vfork-events+;exec-events+" },
    { "vKill", 0, .handle = kill_one },
    { "k", NO_ARGUMENTS, .handle = kill_all },
    { "qAttached", 0, .handle = was_attached },
    { 0 },
};

const struct packet_family process_packets = { packets, .end_session = end_session };
