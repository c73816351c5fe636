/* Requests in, replies out. */
#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/stop.h"

enum {
    LOGGED_SIZE = 400
};

static void log_packet(const char *direction, const char *payload, size_t size)
{
    log_debug(LOG_REMOTE, "%s %.*s%s", direction, (int)MIN(size, LOGGED_SIZE), size ? payload : "",
              size > LOGGED_SIZE ? "..." : "");
}

static void queue_packet(struct session *session, const char *payload, size_t size)
{
    struct buffer *output = connection_output(session->connection);
    size_t start = output->size;
    log_packet("sending", payload, size);
    rsp_encode_packet(output, payload, size);
    buffer_truncate(&session->last_frame, 0);
    if (session->acknowledges)
        buffer_add(&session->last_frame, output->data + start, output->size - start);
}

void session_send(struct session *session, const char *payload, size_t size)
{
    queue_packet(session, payload, size);
    if (session->request != REQUEST_HANDLING)
        connection_flush(session->connection);
}

void session_notify(struct session *session, const char *payload, size_t size)
{
    log_packet("notifying", payload, size);
    rsp_encode_notification(connection_output(session->connection), payload, size);
    connection_flush(session->connection);
}

static void set_error_reply(struct session *session, const struct error *error)
{
    bool needs_code = !session->packet || session->packet->flags & CODED_ERROR;
    bool takes_text = session_has(session, CLIENT_ERROR_MESSAGE) ||
                      (session_has(session, CLIENT_IS_GDB) && !needs_code);
    log_debug(LOG_REMOTE, "error: %s", error->message);
    buffer_truncate(&session->reply, 0);
    buffer_add_text(&session->reply, takes_text ? "E." : "E01");
    if (takes_text) {
        reply_add_plain_text(&session->reply, error->message);
    } else if (session_has(session, CLIENT_ERROR_STRINGS)) {
        AUTO_BUFFER struct buffer text = { 0 };
        text_add_printable(&text, error->message, strlen(error->message));
        buffer_add_char(&session->reply, ';');
        reply_add_hex(&session->reply, text.data, text.size);
    }
}

static void reply(struct session *session, struct error *error)
{
    if (error)
        set_error_reply(session, error);
    error_free(error);
    queue_packet(session, session->reply.data, session->reply.size);
}

static void end_request(struct session *session)
{
    buffer_truncate(&session->reply, 0);
    session->request = REQUEST_NONE;
    session->packet = NULL;
}

struct error *session_ok(struct session *session)
{
    buffer_add_text(&session->reply, "OK");
    return NULL;
}

void session_defer(struct session *session)
{
    session->request = REQUEST_DEFERRED;
}

void session_finish(struct session *session, struct error *error)
{
    reply(session, error);
    session_finish_unanswered(session);
}

void session_finish_unanswered(struct session *session)
{
    end_request(session);
    connection_flush(session->connection);
    connection_resume(session->connection);
}

struct operation *session_await(struct session *session,
                                void (*done)(struct operation *, struct process *, struct error *))
{
    session->operation.done = done;
    session_defer(session);
    return &session->operation;
}

void session_reply_when_done(struct operation *operation, struct process *process UNUSED,
                             struct error *error)
{
    session_finish(session_of(operation), error ? error : session_ok(session_of(operation)));
}

static void acknowledge(struct session *session, char answer)
{
    if (session->acknowledges)
        buffer_add_char(connection_output(session->connection), answer);
}

static void serve_packet(struct session *session, const struct buffer *packet)
{
    log_packet("received", packet->data, packet->size);
    acknowledge(session, '+');
    session->request = REQUEST_HANDLING;
    struct error *error = packet_dispatch(session, buffer_text(packet), packet->size);
    if (error || session->request == REQUEST_HANDLING)
        reply(session, error);
    else if (session->request == REQUEST_DEFERRED)
        return;
    end_request(session);
}

static void refuse_frame(struct session *session, enum rsp_token token)
{
    if (token == RSP_BAD_CHECKSUM && session->acknowledges) {
        acknowledge(session, '-');
        return;
    }
    acknowledge(session, '+');
    reply(session, token == RSP_BAD_CHECKSUM
                       ? error_new(ERROR_INVALID, "the packet's checksum is wrong")
                       : error_new(ERROR_LIMIT, "the packet is longer than PacketSize"));
    end_request(session);
}

static size_t receive(void *owner, const char *bytes, size_t size)
{
    struct session *session = owner;
    if (session->request == REQUEST_DEFERRED || session->server->finished)
        return 0;
    enum rsp_token token;
    size_t used = rsp_decode(&session->decoder, bytes, size, &token);
    switch (token) {
    case RSP_PACKET:
        serve_packet(session, &session->decoder.packet);
        break;
    case RSP_NAK:
        buffer_add(connection_output(session->connection), session->last_frame.data,
                   session->last_frame.size);
        break;
    case RSP_INTERRUPT:
        stop_interrupt(session);
        break;
    case RSP_BAD_CHECKSUM:
    case RSP_TOO_LONG:
        refuse_frame(session, token);
        break;
    case RSP_NOTHING:
    case RSP_ACK:
        break;
    }
    return used;
}

static void lost(void *owner, const char *reason)
{
    const struct session *session = owner;
    server_lose_client(session->server, reason);
}

struct session *session_new(struct server *server, struct connection *connection)
{
    static const struct connection_handler handler = { receive, lost };
    struct session *session = NEW(struct session);
    *session = (struct session){
        .server = server,
        .control = server->control,
        .connection = connection,
        .dialect = &gdb_dialect,
        .acknowledges = true,
        .replayed = ARRAY_OF(pid_t),
        .unlisted = ARRAY_OF(struct thread_id),
    };
    stop_begin_session(session);
    connection_set_handler(connection, &handler, session);
    return session;
}

void session_free(struct session *session)
{
    for (const struct packet_family *const *family = packet_families; *family; family++) {
        if ((*family)->end_session)
            (*family)->end_session(session);
    }
    connection_close(session->connection);
    rsp_decoder_free(&session->decoder);
    buffer_free(&session->reply);
    buffer_free(&session->last_frame);
    free(session);
}
