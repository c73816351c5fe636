#include "stub/dap/session.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "stub/dap/breakpoints.h"
#include "stub/dap/program.h"
#include "stub/dap/request.h"
#include "stub/dap/run.h"

enum {
    HANDLE_NUMBERS_WRAP = 1 << 30 /* Clients keep them in 32 bits. */
};

/* Takes over the message. */
static void send_message(struct dap_session *session, json_t *message)
{
    json_object_set_new(message, "seq", json_integer(++session->sequence));
    AUTO_FREE char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    log_debug(LOG_REMOTE, "sent %s", text);
    dap_encode(connection_output(session->connection), text, strlen(text));
}

void dap_send_event(struct dap_session *session, const char *name, json_t *body)
{
    json_t *event = json_pack("{s:s, s:s, s:o*}", "type", "event", "event", name, "body", body);
    if (session->held_events) {
        json_array_append_new(session->held_events, event);
        return;
    }
    send_message(session, event);
    connection_flush(session->connection);
}

void dap_send_output(struct dap_session *session, const char *category, const char *bytes,
                     size_t size)
{
    AUTO_BUFFER struct buffer text = { 0 };
    text_add_utf8(&text, bytes, size);
    dap_send_event(
        session, "output",
        json_pack("{s:s, s:s%}", "category", category, "output", buffer_text(&text), text.size));
}

void dap_say(struct dap_session *session, const char *format, ...)
{
    AUTO_BUFFER struct buffer line = { 0 };
    va_list arguments;
    va_start(arguments, format);
    text_add_line(&line, format, arguments);
    va_end(arguments);
    dap_send_output(session, "console", line.data, line.size);
}

/* Problems with files come up while they are being read for some request. */
static void say_warnings(struct dap_session *session)
{
    for (char *warning;
         session->target && (warning = modules_take_warning(session->target->modules));
         free(warning))
        dap_say(session, "warning: %s", warning);
}

static void close_request(struct dap_session *session)
{
    json_decref(TAKE(session->held_events));
    json_decref(TAKE(session->request.body));
    dap_message_free(&session->request.message);
    session->request.is_deferred = false;
}

void dap_respond(struct dap_session *session, struct error *error)
{
    const struct dap_request *request = &session->request;
    json_t *response =
        json_pack("{s:s, s:I, s:s, s:b, s:O}", "type", "response", "request_seq",
                  (json_int_t)request->message.sequence, "command", request->message.command,
                  "success", !error, "body", request->body);
    if (error) {
        json_object_clear(request->body);
        json_set_text(response, "message", error->message);
        error_free(error);
    }
    send_message(session, response);

    say_warnings(session);
    for (size_t i = 0; i < json_array_size(session->held_events); i++)
        send_message(session, json_incref(json_array_get(session->held_events, i)));
    if (request->is_deferred) {
        connection_flush(session->connection);
        connection_resume(session->connection);
    }
    close_request(session);
    if (session->has_disconnected)
        loop_start_timer(session->server->loop, &session->farewell, 0);
}

static struct error *handle_message(struct dap_session *session, const struct buffer *text)
{
    log_debug(LOG_REMOTE, "received %s", buffer_text(text));
    TRY(dap_parse_request(buffer_text(text), text->size, &session->request.message));
    return dap_dispatch(session, session->request.message.arguments, session->request.body);
}

static size_t receive(void *owner, const char *bytes, size_t size)
{
    struct dap_session *session = owner;
    if (session->request.is_deferred || session->has_disconnected)
        return 0;
    bool is_complete;
    struct error *error;
    size_t used = dap_decode(&session->decoder, bytes, size, &is_complete, &error);
    if (!is_complete && !error)
        return used;

    session->held_events = json_array();
    session->request.body = json_object();
    if (!error)
        error = handle_message(session, &session->decoder.content);
    bool is_answered = !session->held_events;
    if (!is_answered && (error || !session->request.is_deferred))
        dap_respond(session, error);
    return used;
}

static void on_lost(void *owner, const char *reason)
{
    struct dap_session *session = owner;
    dap_server_end_session(session->server, session->has_disconnected ? NULL : reason);
}

static void on_farewell(struct loop_timer *timer)
{
    dap_server_end_session(CONTAINER_OF(timer, struct dap_session, farewell)->server, NULL);
}

struct dap_session *dap_session_new(struct dap_server *server, struct connection *connection)
{
    static const struct connection_handler handler = { receive, on_lost };
    struct dap_session *session = NEW(struct dap_session);
    *session = (struct dap_session){
        .server = server,
        .control = server->control,
        .connection = connection,
        .request.message.command = "",
        .farewell.expired = on_farewell,
        .hits = ARRAY_OF(struct hit),
        .frames.objects = ARRAY_OF(void *),
        .nodes.objects = ARRAY_OF(void *),
    };
    run_init(session);
    connection_set_handler(connection, &handler, session);
    return session;
}

void dap_session_free(struct dap_session *session)
{
    if (!session)
        return;
    session->control->client = NULL;
    loop_stop_timer(session->server->loop, &session->farewell);
    program_abandon(session);
    breakpoints_free(session);
    close_request(session);
    connection_close(session->connection);
    dap_decoder_free(&session->decoder);
    configuration_free(session->configuration);
    free(session);
}

struct process *dap_process(const struct dap_session *session)
{
    return session->pid ? control_find_process(session->control, session->pid) : NULL;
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
