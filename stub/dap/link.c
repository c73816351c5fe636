#include "stub/dap/link.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "stub/dap/forward.h"
#include "stub/dap/request.h"

enum {
    MAX_WAITING_SIZE = 1 << 20,
    RETRY_MS = 20,
    PATIENCE_MS = 1000, /* With each request that is left, once the editor is leaving. */
};

struct posted_request {
    struct loop_task task;
    struct editor *editor;
    struct dap_message message;
    struct error *fault;
    size_t size;
    bool was_put_off;
    struct posted_request *prev, *next;
};

struct posted_message {
    struct loop_task task;
    struct link *link;
    char *text;
    bool is_response;
};

json_t *dap_event(const char *name, json_t *body)
{
    return json_pack("{s:s, s:s, s:o*}", "type", "event", "event", name, "body", body);
}

json_t *dap_output_event(const char *category, const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer text = { 0 };
    text_add_utf8(&text, bytes, size);
    return dap_event("output", json_pack("{s:s, s:s%}", "category", category, "output",
                                         buffer_text(&text), text.size));
}

static char *text_of(json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    return text;
}

/* Takes over `object`. It is numbered only now, as two threads make messages. */
static void send_text(struct link *link, char *object)
{
    AUTO_BUFFER struct buffer text = { 0 };
    buffer_printf(&text, "{\"seq\":%lld,", ++link->sequence);
    buffer_add_text(&text, object + 1);
    free(object);
    log_debug(LOG_REMOTE, "sent %s", text.data);
    dap_encode(connection_output(link->connection), text.data, text.size);
    connection_flush(link->connection);
}

void link_send(struct link *link, json_t *message)
{
    send_text(link, text_of(message));
}

static void refuse_as_cancelled(struct posted_request *request)
{
    request->fault = request->fault ?: error_new(ERROR_CANCELLED, "cancelled");
}

static void serve_request(struct loop_task *task)
{
    struct posted_request *request = CONTAINER_OF(task, struct posted_request, task);
    struct editor *editor = request->editor;
    if (request->was_put_off && link_is_cancelled(editor->link))
        refuse_as_cancelled(request);
    if (!request->fault && !request->was_put_off) {
        request->was_put_off = true;
        if (rehearsal_puts_off(editor, dap_rehearsal_for(&request->message), task))
            return;
    }
    editor_serve(editor, &request->message, request->fault);
    dap_message_free(&request->message);
    free(request);
}

static void post_request(struct link *link)
{
    struct posted_request *request = link->waiting;
    DL_DELETE(link->waiting, request);
    link->waiting_size -= request->size;
    link->awaits_response = true;
    link->sequence_in_hand = request->message.sequence;
    link->in_hand.is_cancelled = false;
    loop_post(link->server->session->bridge->worker->loop, &request->task);
}

/* Not while the editor is behind, so that requests cannot pile up responses. */
static void post_next_request(struct link *link)
{
    if (!link->waiting || link->awaits_response)
        return;
    if (connection_is_congested(link->connection)) {
        loop_start_timer(link->server->loop, &link->retry, RETRY_MS * NS_PER_MS);
        return;
    }
    if (link->waiting_size >= MAX_WAITING_SIZE)
        connection_resume(link->connection);
    post_request(link);
}

static void on_retry(struct loop_timer *timer)
{
    post_next_request(CONTAINER_OF(timer, struct link, retry));
}

static void be_patient(struct link *link)
{
    link->is_patient = true;
    loop_start_timer(link->server->loop, &link->patience, PATIENCE_MS * NS_PER_MS);
}

static void send_posted(struct loop_task *task)
{
    AUTO_FREE struct posted_message *posted = CONTAINER_OF(task, struct posted_message, task);
    send_text(posted->link, posted->text);
    if (!posted->is_response)
        return;
    if (posted->link->is_patient)
        be_patient(posted->link);
    posted->link->awaits_response = false;
    post_next_request(posted->link);
}

void link_post(struct link *link, json_t *message, bool is_response)
{
    struct posted_message *posted = NEW(struct posted_message);
    *posted =
        (struct posted_message){ { .run = send_posted }, link, text_of(message), is_response };
    loop_post(link->server->loop, &posted->task);
}

static void on_patience_over(struct loop_timer *timer)
{
    struct link *link = CONTAINER_OF(timer, struct link, patience);
    link->is_patient = false;
    link->is_out_of_patience = true;
    if (link->waiting || link->is_closing)
        worker_cancel(link->server->session->bridge->worker);
    if (link->waiting)
        loop_start_timer(link->server->loop, timer, RETRY_MS * NS_PER_MS);
}

/* The `cancel` itself is answered in its turn. */
static void cancel_request(struct link *link, const json_t *arguments)
{
    uint64_t sequence = 0;
    if (error_discard(DAP_READ(arguments, REQUIRED("requestId", &sequence))))
        return;
    if (link->awaits_response && link->sequence_in_hand == sequence)
        worker_cancel_piece(link->server->session->bridge->worker, &link->in_hand);
    struct posted_request *request;
    DL_SEARCH_SCALAR(link->waiting, request, message.sequence, sequence);
    if (request)
        refuse_as_cancelled(request);
}

/* Whether the message needs no place in the queue of requests. */
static bool take_at_once(struct link *link, struct posted_request *request)
{
    const struct dap_message *message = &request->message;
    const char *parent = json_get_text(message->arguments, "parentAdapter");
    if (message->is_response) {
        link->has_refusal |= message->refusal != NULL;
        loop_post(link->server->session->bridge->worker->loop, &request->task);
        return true;
    }
    if (request->fault || !parent || link->is_for_child ||
        strcmp(message->command, "attach") != 0 ||
        (request->fault = forward_begin(link, parent, &link->decoder.content)))
        return false;
    dap_message_free(&request->message);
    free(request);
    return true;
}

static size_t receive(void *owner, const char *bytes, size_t size)
{
    struct link *link = owner;
    if (link->waiting_size >= MAX_WAITING_SIZE)
        return 0;
    bool is_complete;
    struct error *fault;
    size_t used = dap_decode(&link->decoder, bytes, size, &is_complete, &fault);
    if (!is_complete && !fault)
        return used;

    const struct buffer *text = &link->decoder.content;
    struct posted_request *request = NEW(struct posted_request);
    *request = (struct posted_request){ { .run = serve_request },
                                        link->editor,
                                        .message.command = "",
                                        .fault = fault,
                                        .size = sizeof *request + text->size };
    if (!fault) {
        log_debug(LOG_REMOTE, "received %s", buffer_text(text));
        request->fault = dap_parse_request(buffer_text(text), text->size, &request->message);
    }
    if (take_at_once(link, request))
        return used;
    if (strcmp(request->message.command, "disconnect") == 0)
        be_patient(link);
    if (strcmp(request->message.command, "cancel") == 0)
        cancel_request(link, request->message.arguments);
    DL_APPEND(link->waiting, request);
    link->waiting_size += request->size;
    post_next_request(link);
    return used;
}

static void on_lost(void *owner, const char *reason)
{
    dap_server_end_link(owner, reason);
}

static void on_farewell(struct loop_task *task)
{
    dap_server_end_link(CONTAINER_OF(task, struct link, farewell), NULL);
}

static void join_server(struct loop_task *task)
{
    editor_join(CONTAINER_OF(task, struct link, greeting)->editor);
}

struct link *link_new(struct dap_server *server, struct connection *connection, bool is_for_child)
{
    static const struct connection_handler handler = { receive, on_lost };
    struct link *link = NEW(struct link);
    *link = (struct link){ server,
                           editor_new(server, link),
                           connection,
                           .retry.expired = on_retry,
                           .patience.expired = on_patience_over,
                           .is_for_child = is_for_child,
                           .greeting.run = join_server,
                           .farewell.run = on_farewell };
    loop_post(server->session->bridge->worker->loop, &link->greeting);
    connection_set_handler(connection, &handler, link);
    return link;
}

void link_close(struct link *link)
{
    link->is_closing = true;
    connection_set_handler(link->connection, NULL, NULL);
    while (link->waiting)
        post_request(link);
    be_patient(link);
}

void link_free(struct link *link)
{
    program_output_close(&link->output);
    loop_stop_timer(link->server->loop, &link->retry);
    loop_stop_timer(link->server->loop, &link->patience);
    connection_close(link->connection);
    connection_close(link->parent_adapter);
    dap_decoder_free(&link->decoder);
    free(link);
}
