/* Requests that begin and end a debugging session. */
#include "base/alloc.h"
#include "stub/dap/debuggee.h"
#include "stub/dap/exceptions.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"

static struct error *initialize(struct editor *editor, json_t *arguments, json_t *body)
{
    bool lines_from_one = true, columns_from_one = true;
    const char *path_format = "path";
    TRY(DAP_READ(arguments, OPTIONAL("linesStartAt1", &lines_from_one),
                 OPTIONAL("columnsStartAt1", &columns_from_one),
                 OPTIONAL("pathFormat", &path_format)));
    if (strcmp(path_format, "path") != 0)
        return error_new(ERROR_UNSUPPORTED, "the only 'pathFormat' is 'path'");
    json_decref(editor->abilities);
    editor->abilities = json_incref(arguments);
    editor->line_shift = !lines_from_one;
    editor->column_shift = !columns_from_one;
    dap_set_capabilities(editor, body);
    json_object_set_new(body, "completionTriggerCharacters", json_pack("[s, s, s]", ".", ">", ":"));
    json_object_set_new(body, "exceptionBreakpointFilters", exception_filters_json());
    return NULL;
}

/* Takes over `configuration`. There must be no program. */
static void configure(struct editor *editor, struct configuration *configuration)
{
    configuration_free(editor->configuration);
    editor->configuration = configuration;
    const char *key;
    json_t *value;
    json_object_foreach(configuration->arguments, key, value)
    {
        AUTO_FREE char *fault = configuration_check_key(configuration, key);
        if (fault)
            dap_say(editor, "warning: %s", fault);
    }
}

static struct error *start(struct editor *editor, json_t *arguments, bool launches)
{
    if (editor->state != STATE_NO_PROGRAM)
        return error_new(ERROR_INVALID, "this session has a program already");
    struct configuration *configuration;
    TRY(configuration_parse(arguments, launches, &configuration));
    configure(editor, configuration);
    return debuggee_start(editor);
}

static struct error *launch(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return start(editor, arguments, true);
}

static struct error *attach(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    return start(editor, arguments, false);
}

static struct error *configuration_done(struct editor *editor, json_t *arguments UNUSED,
                                        json_t *body UNUSED)
{
    editor->is_configured = true;
    run_begin(editor);
    return NULL;
}

static struct error *restart(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    if (!editor->configuration)
        return error_new(ERROR_NOT_FOUND, "nothing has been launched or attached yet");
    bool launches = editor->configuration->kind == START_LAUNCH;
    json_t *new_arguments = json_object_get(arguments, "arguments");
    struct configuration *changed = NULL;
    if (json_object_size(new_arguments) > 0)
        TRY(configuration_parse(new_arguments, launches, &changed));
    struct error *error = debuggee_end(editor, launches);
    if (changed)
        configure(editor, changed);
    error = error ?: debuggee_start(editor);
    if (error)
        dap_send_event(editor, "terminated", NULL);
    return error;
}

static struct error *disconnect(struct editor *editor, json_t *arguments, json_t *body UNUSED)
{
    bool kills = editor->configuration && editor->configuration->kind == START_LAUNCH;
    TRY(DAP_READ(arguments, OPTIONAL("terminateDebuggee", &kills)));
    editor->has_disconnected = true;
    if (editor->state != STATE_NO_PROGRAM)
        dap_send_event(editor, "terminated", NULL);
    return debuggee_end(editor, kills);
}

/* Unlike `disconnect`, this leaves the session open for a restart. */
static struct error *terminate(struct editor *editor, json_t *arguments UNUSED, json_t *body UNUSED)
{
    dap_send_event(editor, "terminated", NULL);
    return debuggee_end(editor, true);
}

/* The link has done its work, when it came. */
static struct error *cancel(struct editor *editor UNUSED, json_t *arguments, json_t *body UNUSED)
{
    return DAP_READ(arguments, OPTIONAL("requestId", &(uint64_t){ 0 }));
}

const struct request_row lifecycle_requests[] = {
    { "initialize", .handle = initialize },
    { "launch", REQUEST_WRITES, .handle = launch },
    { "attach", .handle = attach },
    { "configurationDone", 0, configuration_done, { "supportsConfigurationDoneRequest" } },
    { "restart", 0, restart, { "supportsRestartRequest" } },
    { "terminate", REQUEST_WRITES, terminate, { "supportsTerminateRequest" } },
    { "disconnect", 0, disconnect, { "supportTerminateDebuggee" } },
    { "cancel", 0, cancel, { "supportsCancelRequest" } },
    { 0 },
};
