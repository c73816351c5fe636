#include "stub/relay/near.h"

void near_send(struct near *near, struct cursor payload)
{
    struct buffer *output = connection_output(near->connection);
    size_t start = output->size;
    rsp_encode_packet(output, payload.next, cursor_remaining(&payload));
    buffer_truncate(&near->last_frame, 0);
    if (near->acknowledges)
        buffer_add(&near->last_frame, output->data + start, output->size - start);
    near->busy_since_ns = 0;
    connection_flush(near->connection);
}

void near_notify(struct near *near, struct cursor payload)
{
    rsp_encode_notification(connection_output(near->connection), payload.next,
                            cursor_remaining(&payload));
    connection_flush(near->connection);
}

/* gdb sends its first packet again every two seconds while the relay is connecting, and would take
 * a second reply for that of its next. A new request would follow its acknowledgement of the reply.
 */
static bool is_repeated_offer(struct near *near, enum rsp_token token)
{
    struct cursor payload = cursor_over_buffer(&near->decoder.packet);
    if (token != RSP_PACKET && token != RSP_ACK)
        return false;
    bool follows_offer = near->has_open_offer;
    near->has_open_offer =
        token == RSP_PACKET && near->acknowledges && cursor_accept(&payload, "qSupported");
    return follows_offer && near->has_open_offer;
}

size_t near_decode(struct near *near, const char *bytes, size_t size, enum rsp_token *token)
{
    struct buffer *output = connection_output(near->connection);
    size_t used = rsp_decode(&near->decoder, bytes, size, token);
    if (is_repeated_offer(near, *token))
        *token = RSP_NOTHING;
    if (*token == RSP_NAK)
        buffer_add(output, near->last_frame.data, near->last_frame.size);
    if (near->acknowledges && (*token == RSP_PACKET || *token == RSP_TOO_LONG))
        buffer_add_char(output, '+');
    if (near->acknowledges && *token == RSP_BAD_CHECKSUM)
        buffer_add_char(output, '-');
    else if (*token == RSP_BAD_CHECKSUM || *token == RSP_TOO_LONG)
        near_send(near, cursor_over_text("E01"));
    return used;
}

void near_keep_waiting(struct near *near)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (near->busy_since_ns && now - near->busy_since_ns < KEEP_WAITING_NS)
        return;
    if (near->busy_since_ns) {
        buffer_add_char(connection_output(near->connection), '+');
        connection_flush(near->connection);
    }
    near->busy_since_ns = now;
}

void near_close(struct near *near)
{
    connection_drain(near->connection);
    connection_close(near->connection);
    rsp_decoder_free(&near->decoder);
    buffer_free(&near->last_frame);
}
