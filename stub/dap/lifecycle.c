/* Requests that begin and end a session. */
#include "stub/dap/program.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"
#include "stub/dap/signals.h"

static struct error *initialize(struct dap_session *session, json_t *arguments, json_t *body)
{
    bool lines_from_one = true, columns_from_one = true;
    const char *path_format = "path";
    TRY(DAP_READ(arguments, OPTIONAL("linesStartAt1", &lines_from_one),
                 OPTIONAL("columnsStartAt1", &columns_from_one),
                 OPTIONAL("pathFormat", &path_format)));
    if (strcmp(path_format, "path") != 0)
        return error_new(ERROR_UNSUPPORTED, "the only 'pathFormat' is 'path'");
    session->line_shift = !lines_from_one;
    session->column_shift = !columns_from_one;
    dap_set_capabilities(session, body);
    json_object_set_new(body, "exceptionBreakpointFilters", signal_filters_json());
    return NULL;
}

static struct error *configure(struct dap_session *session, json_t *arguments, bool launches,
                               struct configuration **replaced)
{
    struct configuration *configuration;
    TRY(configuration_parse(arguments, launches, &configuration));
    *replaced = session->configuration;
    session->configuration = configuration;
    return NULL;
}

static struct error *start(struct dap_session *session, json_t *arguments, bool launches)
{
    if (session->state != STATE_NO_PROGRAM)
        return error_new(ERROR_INVALID, "this session has a program already");
    struct configuration *replaced = NULL;
    TRY(configure(session, arguments, launches, &replaced));
    configuration_free(replaced);
    return program_start(session);
}

static struct error *launch(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    return start(session, arguments, true);
}

static struct error *attach(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    return start(session, arguments, false);
}

static struct error *configuration_done(struct dap_session *session, json_t *arguments UNUSED,
                                        json_t *body UNUSED)
{
    session->is_configured = true;
    if (session->state == STATE_HELD)
        run_begin(session);
    return NULL;
}

static void on_ended_for_restart(struct operation *operation, struct process *process UNUSED,
                                 struct error *error)
{
    struct dap_session *session = CONTAINER_OF(operation, struct dap_session, operation);
    program_close(session);
    error = error ?: program_start(session);
    if (error) {
        dap_send_event(session, "terminated", NULL);
        dap_respond(session, error);
    }
}

static struct error *restart(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    if (!session->configuration)
        return error_new(ERROR_NOT_FOUND, "nothing has been launched or attached yet");
    bool launches = session->configuration->kind == START_LAUNCH;
    json_t *new_arguments = json_object_get(arguments, "arguments");
    struct configuration *replaced = NULL;
    if (json_object_size(new_arguments) > 0)
        TRY(configure(session, new_arguments, launches, &replaced));
    program_end(session, launches, on_ended_for_restart);
    configuration_free(replaced); /* Only now, as the old program's modules used it. */
    return NULL;
}

static void on_ended_for_good(struct operation *operation, struct process *process UNUSED,
                              struct error *error)
{
    struct dap_session *session = CONTAINER_OF(operation, struct dap_session, operation);
    program_close(session);
    dap_respond(session, error);
}

static struct error *disconnect(struct dap_session *session, json_t *arguments, json_t *body UNUSED)
{
    bool kills = session->configuration && session->configuration->kind == START_LAUNCH;
    TRY(DAP_READ(arguments, OPTIONAL("terminateDebuggee", &kills)));
    session->has_disconnected = true;
    if (session->state != STATE_NO_PROGRAM)
        dap_send_event(session, "terminated", NULL);
    program_end(session, kills, on_ended_for_good);
    return NULL;
}

const struct request_row lifecycle_requests[] = {
    { "initialize", .handle = initialize },
    { "launch", REQUEST_WRITES, .handle = launch },
    { "attach", .handle = attach },
    { "configurationDone", 0, configuration_done, { "supportsConfigurationDoneRequest" } },
    { "restart", 0, restart, { "supportsRestartRequest" } },
    { "disconnect", 0, disconnect, { "supportTerminateDebuggee" } },
    { 0 },
};
