/* Requests in, replies out. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "stub/rsp/files.h"
#include "stub/rsp/job.h"
#include "stub/rsp/packet.h"
#include "stub/rsp/relayed.h"
#include "stub/rsp/stop.h"

enum {
    LOGGED_SIZE = 400
};

static void log_packet(const char *direction, const char *payload, size_t size)
{
    log_debug(LOG_REMOTE, "%s %.*s%s", direction, (int)MIN(size, LOGGED_SIZE), size ? payload : "",
              size > LOGGED_SIZE ? "..." : "");
}

static void queue_packet(struct client *client, const char *payload, size_t size)
{
    struct buffer *output = connection_output(client->connection);
    size_t start = output->size;
    log_packet("sending", payload, size);
    rsp_encode_packet(output, payload, size);
    buffer_truncate(&client->last_frame, 0);
    if (client->acknowledges)
        buffer_add(&client->last_frame, output->data + start, output->size - start);
}

void client_send(struct client *client, const char *payload, size_t size)
{
    queue_packet(client, payload, size);
    if (client->request != REQUEST_HANDLING)
        connection_flush(client->connection);
}

void client_notify(struct client *client, const char *payload, size_t size)
{
    log_packet("notifying", payload, size);
    rsp_encode_notification(connection_output(client->connection), payload, size);
    if (client->request != REQUEST_HANDLING)
        connection_flush(client->connection);
}

void client_set_error_reply(struct client *client, const struct error *error)
{
    bool needs_code = !client->packet || client->packet->flags & CODED_ERROR;
    bool takes_text = client_has(client, CLIENT_ERROR_MESSAGE) ||
                      (client_has(client, CLIENT_IS_GDB) && !needs_code);
    log_debug(LOG_REMOTE, "error: %s", error->message);
    buffer_truncate(&client->reply, 0);
    if (client->packet && client->packet->flags & ERRNO_ERROR) {
        buffer_printf(&client->reply, "F-1,%x", errno_to_wire(error->errnum));
        return;
    }
    buffer_add_text(&client->reply, takes_text ? "E." : "E01");
    if (takes_text) {
        reply_add_plain_text(&client->reply, error->message);
    } else if (client_has(client, CLIENT_ERROR_STRINGS)) {
        AUTO_BUFFER struct buffer text = { 0 };
        text_add_printable(&text, error->message, strlen(error->message));
        buffer_add_char(&client->reply, ';');
        reply_add_hex(&client->reply, text.data, text.size);
    }
}

static void reply(struct client *client, struct error *error)
{
    if (error)
        client_set_error_reply(client, error);
    if (relayed_prepare_reply(client, error))
        queue_packet(client, client->reply.data, client->reply.size);
    error_free(error);
}

static void end_request(struct client *client)
{
    buffer_truncate(&client->reply, 0);
    client->request = REQUEST_NONE;
    client->packet = NULL;
}

struct error *client_ok(struct client *client)
{
    buffer_add_text(&client->reply, "OK");
    return NULL;
}

void client_defer(struct client *client)
{
    client->request = REQUEST_DEFERRED;
}

void client_finish(struct client *client, struct error *error)
{
    reply(client, error);
    client_finish_unanswered(client);
}

void client_finish_unanswered(struct client *client)
{
    end_request(client);
    connection_flush(client->connection);
    connection_resume(client->connection);
}

struct operation *client_await(struct client *client,
                               void (*done)(struct operation *, struct process *, struct error *))
{
    client->operation.done = done;
    client_defer(client);
    return &client->operation;
}

void client_reply_when_done(struct operation *operation, struct process *process UNUSED,
                            struct error *error)
{
    client_finish(client_of(operation), error ? error : client_ok(client_of(operation)));
}

static void acknowledge(struct client *client, char answer)
{
    if (client->acknowledges)
        buffer_add_char(connection_output(client->connection), answer);
}

static void serve_packet(struct client *client, const struct buffer *packet)
{
    log_packet("received", packet->data, packet->size);
    acknowledge(client, '+');
    client->request = REQUEST_HANDLING;
    struct error *error = relayed_dispatch(client, buffer_text(packet), packet->size);
    if (error || client->request == REQUEST_HANDLING)
        reply(client, error);
    else if (client->request == REQUEST_DEFERRED)
        return;
    end_request(client);
}

static void refuse_frame(struct client *client, enum rsp_token token)
{
    if (token == RSP_BAD_CHECKSUM && client->acknowledges) {
        acknowledge(client, '-');
        return;
    }
    acknowledge(client, '+');
    reply(client, token == RSP_BAD_CHECKSUM
                      ? error_new(ERROR_INVALID, "the packet's checksum is wrong")
                      : error_new(ERROR_LIMIT, "the packet is longer than PacketSize"));
    end_request(client);
}

static size_t receive(void *owner, const char *bytes, size_t size)
{
    struct client *client = owner;
    if (memchr(bytes, '$', client->job ? size : 0) && client_gives_up_job(client))
        end_request(client);
    if (client->request == REQUEST_DEFERRED || client->server->finished)
        return 0;
    enum rsp_token token;
    size_t used = rsp_decode(&client->decoder, bytes, size, &token);
    switch (token) {
    case RSP_PACKET:
        serve_packet(client, &client->decoder.packet);
        break;
    case RSP_NAK:
        buffer_add(connection_output(client->connection), client->last_frame.data,
                   client->last_frame.size);
        break;
    case RSP_INTERRUPT:
        stop_interrupt(client);
        break;
    case RSP_BAD_CHECKSUM:
    case RSP_TOO_LONG:
        refuse_frame(client, token);
        break;
    case RSP_NOTHING:
    case RSP_ACK:
    case RSP_NOTIFICATION:
        break;
    }
    return used;
}

static void lost(void *owner, const char *reason)
{
    const struct client *client = owner;
    server_lose_client(client->server, reason);
}

struct client *client_new(struct server *server, struct connection *connection)
{
    static const struct connection_handler handler = { receive, lost };
    struct client *client = NEW(struct client);
    *client = (struct client){
        .server = server,
        .control = server->control,
        .connection = connection,
        .dialect = &gdb_dialect,
        .acknowledges = true,
        .connected_at_ns = clock_ns(CLOCK_REALTIME),
        .open_files = ARRAY_OF(struct open_file),
        .replayed = ARRAY_OF(pid_t),
        .unlisted = ARRAY_OF(struct thread_id),
    };
    stop_begin_client(client);
    connection_set_handler(connection, &handler, client);
    return client;
}

void client_free(struct client *client)
{
    for (const struct packet_family *const *family = packet_families; *family; family++) {
        if ((*family)->drop_client)
            (*family)->drop_client(client);
    }
    connection_close(client->connection);
    rsp_decoder_free(&client->decoder);
    buffer_free(&client->reply);
    buffer_free(&client->last_frame);
    buffer_free(&client->scratch);
    buffer_free(&client->document);
    buffer_free(&client->trace_listing);
    array_free(&client->unlisted);
    free(client);
}
