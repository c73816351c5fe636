/* `monitor stack` and `monitor eval`: the command line's own commands, on the selected process. */
#include "base/alloc.h"
#include "stub/inspect/invoke/inspector.h"
#include "stub/rsp/monitor.h"

/* What is kept from one command, and one client, to the next. */
struct inspection_service {
    struct worker *worker;
    struct inspector *inspector;
    struct inspection *running;
};

static struct inspection_service *service_of(struct server *server)
{
    if (!server->inspection) {
        server->inspection = NEW(struct inspection_service);
        server->inspection->worker = worker_new(server->loop);
        server->inspection->inspector = inspector_new(server->inspection->worker);
    }
    return server->inspection;
}

static struct error *show(struct session *session, const struct invocation *invocation,
                          struct error *error)
{
    monitor_print(session, invocation->output.text.data, invocation->output.text.size);
    return error;
}

static void on_done(void *context, struct invocation *invocation, struct error *error)
{
    struct session *session = context;
    session->server->inspection->running = NULL;
    error = monitor_conclude(session, show(session, invocation, error));
    monitor_print(session, invocation->error_detail.data, invocation->error_detail.size);
    session_finish(session, error);
}

static void free_invocation(struct invocation **invocation)
{
    if (*invocation)
        invocation_free(*invocation);
    free(*invocation);
}

struct error *monitor_inspect(struct session *session, const struct command *command,
                              const char *rest)
{
    CLEANUP(free_invocation) struct invocation *invocation = NEW(struct invocation);
    TRY(invocation_parse_line(invocation, command, rest));
    if (invocation->help)
        return show(session, invocation, invocation_run(invocation));

    TRY(session_check_process(session));
    struct process *process = session_process(session);
    const struct thread *last = control_find_thread(session->control, session->last_stopped_tid);
    struct inspection_request request = {
        .process = process,
        .default_tid = last && last->process == process ? last->tid : process_live_tid(process),
        .entry_log = monitor_entry_log(session, process),
        .done = on_done,
        .context = session,
    };
    struct inspection_service *service = service_of(session->server);
    session_defer(session);
    service->running = inspection_start(service->inspector, TAKE(invocation), &request);
    return NULL;
}

void monitor_inspect_end_session(struct session *session)
{
    struct inspection_service *service = session->server->inspection;
    if (service && service->running)
        inspection_abandon(TAKE(service->running));
    monitor_entries_end_session(session);
}

void monitor_inspect_end_server(struct server *server)
{
    AUTO_FREE struct inspection_service *service = TAKE(server->inspection);
    if (!service)
        return;
    worker_free(service->worker);
    inspector_free(service->inspector);
}
