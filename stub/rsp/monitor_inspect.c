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

static struct error *show(struct client *client, const struct invocation *invocation,
                          struct error *error)
{
    monitor_print(client, invocation->output.text.data, invocation->output.text.size);
    return error;
}

static void on_done(void *context, struct invocation *invocation, struct error *error)
{
    struct client *client = context;
    client->server->inspection->running = NULL;
    error = monitor_conclude(client, show(client, invocation, error));
    monitor_print(client, invocation->error_detail.data, invocation->error_detail.size);
    client_finish(client, error);
}

static void free_invocation(struct invocation **invocation)
{
    if (*invocation)
        invocation_free(*invocation);
    free(*invocation);
}

struct error *monitor_inspect(struct client *client, const struct command *command,
                              const char *rest)
{
    CLEANUP(free_invocation) struct invocation *invocation = NEW(struct invocation);
    TRY(invocation_parse_line(invocation, command, rest));
    if (invocation->help)
        return show(client, invocation, invocation_run(invocation));

    TRY(client_check_process(client));
    struct process *process = client_process(client);
    const struct thread *last = control_find_thread(client->control, client->last_stopped_tid);
    struct inspection_request request = {
        .process = process,
        .default_tid = last && last->process == process ? last->tid : process_live_tid(process),
        .entry_log = monitor_entry_log(client, process),
        .done = on_done,
        .context = client,
    };
    struct inspection_service *service = service_of(client->server);
    client_defer(client);
    service->running = inspection_start(service->inspector, TAKE(invocation), &request);
    return NULL;
}

void monitor_inspect_drop_client(struct client *client)
{
    struct inspection_service *service = client->server->inspection;
    if (service && service->running)
        inspection_abandon(TAKE(service->running));
    monitor_entries_drop_client(client);
}

void monitor_inspect_end_server(struct server *server)
{
    AUTO_FREE struct inspection_service *service = TAKE(server->inspection);
    if (!service)
        return;
    worker_free(service->worker);
    inspector_free(service->inspector);
}
