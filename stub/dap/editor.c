#include "stub/dap/editor.h"

#include "base/alloc.h"
#include "base/text.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/debuggee.h"
#include "stub/dap/exceptions.h"
#include "stub/dap/forks.h"
#include "stub/dap/progress.h"
#include "stub/dap/request.h"

enum {
    HANDLE_NUMBERS_WRAP = 1 << 30 /* Clients keep them in 32 bits. */
};

static void send_event(struct editor *editor, json_t *event)
{
    if (editor->held_events)
        json_array_append_new(editor->held_events, event);
    else
        link_post(editor->link, event, false);
}

void dap_send_event(struct editor *editor, const char *name, json_t *body)
{
    send_event(editor, dap_event(name, body));
}

void dap_send_request(struct editor *editor, const char *command, json_t *arguments)
{
    link_post(
        editor->link,
        json_pack("{s:s, s:s, s:o}", "type", "request", "command", command, "arguments", arguments),
        false);
}

void dap_send_output(struct editor *editor, const char *category, const char *bytes, size_t size)
{
    send_event(editor, dap_output_event(category, bytes, size));
}

void dap_say(struct editor *editor, const char *format, ...)
{
    AUTO_BUFFER struct buffer line = { 0 };
    va_list arguments;
    va_start(arguments, format);
    text_add_line(&line, format, arguments);
    va_end(arguments);
    dap_send_output(editor, "console", line.data, line.size);
}

/* Problems with files come up while they are being read for some request. */
static void say_warnings(struct editor *editor)
{
    for (char *warning;
         editor->program && (warning = modules_take_warning(editor->program->modules));
         free(warning))
        dap_say(editor, "warning: %s", warning);
}

static void respond(struct editor *editor, const struct dap_message *request, json_t *body,
                    struct error *error)
{
    json_t *response = json_pack("{s:s, s:I, s:s, s:b, s:O}", "type", "response", "request_seq",
                                 (json_int_t)request->sequence, "command", request->command,
                                 "success", !error, "body", body);
    if (error) {
        json_object_clear(body);
        json_set_text(response, "message", error->message);
        error_free(error);
    }
    link_post(editor->link, response, true);
}

void editor_serve(struct editor *editor, const struct dap_message *request, struct error *fault)
{
    if (request->refusal && strcmp(request->command, "startDebugging") == 0)
        forks_take_refusal(editor, request->refusal);
    if (editor->has_disconnected || request->is_response) {
        error_free(fault);
        return;
    }
    json_auto_t *body = json_object(), *events = editor->held_events = json_array();
    session_begin_work(editor->session, editor->state == STATE_RUNNING);
    struct error *error = fault ?: dap_dispatch(editor, request, body);
    if (slow_work_cancelled() && !editor->has_disconnected) {
        error_free(error);
        error = slow_work_check();
        json_array_clear(events);
    }
    respond(editor, request, body, error);

    say_warnings(editor);
    editor->held_events = NULL;
    for (size_t i = 0; i < json_array_size(events); i++)
        send_event(editor, json_incref(json_array_get(events, i)));
    if (editor->has_disconnected)
        loop_post(editor->server->loop, &editor->link->farewell);
}

struct editor *editor_new(struct dap_server *server, struct link *link)
{
    struct editor *editor = NEW(struct editor);
    *editor = (struct editor){
        .server = server,
        .session = server->session,
        .link = link,
        .hits = ARRAY_OF(struct noted_hit),
        .frames.objects = ARRAY_OF(void *),
        .nodes.objects = ARRAY_OF(void *),
        .targets.objects = ARRAY_OF(void *),
    };
    return editor;
}

void editor_join(struct editor *editor)
{
    const struct editor *parent = editor->link->is_for_child ? editor->server->editors : NULL;
    if (parent) { /* Its `initialize` may have gone to another adapter. */
        editor->abilities = json_incref(parent->abilities);
        editor->line_shift = parent->line_shift;
        editor->column_shift = parent->column_shift;
        DL_APPEND(editor->server->editors, editor);
    } else {
        DL_PREPEND(editor->server->editors, editor);
    }
    exceptions_begin(editor);
}

void editor_free(struct editor *editor, bool may_keep)
{
    editor->has_disconnected = true;
    rehearsal_end(editor);
    debuggee_abandon(editor, may_keep);
    DL_DELETE(editor->server->editors, editor);
    terminal_free(editor->terminal);
    progress_forget(editor);
    breakpoints_free(editor);
    configuration_free(editor->configuration);
    json_decref(editor->abilities);
    free(editor);
}

json_int_t handles_add(struct handles *handles, void *object)
{
    utarray_push_back(&handles->objects, (void *)&object);
    return (json_int_t)handles->used + utarray_len(&handles->objects);
}

void *handles_find(const struct handles *handles, uint64_t number)
{
    uint64_t index = number - handles->used - 1;
    return index < utarray_len(&handles->objects) ? *ARRAY_AT(void *, &handles->objects, index)
                                                  : NULL;
}

void handles_clear(struct handles *handles, void (*release)(void *object))
{
    ARRAY_EACH(void *, object, &handles->objects)
        release(*object);
    handles->used = (handles->used + utarray_len(&handles->objects)) % HANDLE_NUMBERS_WRAP;
    array_free(&handles->objects);
}
