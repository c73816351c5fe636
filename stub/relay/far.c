#include "stub/relay/far.h"

#include "base/alloc.h"
#include "base/log.h"
#include "protocol/rsp/reply.h"

/* Told requests wait this long for company. */
#define FLUSH_DELAY_NS (20 * NS_PER_MS)

enum {
    LOGGED_SIZE = 200,
    REPLY_HEAD_SIZE = 32,
    READ_MAX_SIZE = 32 * 1024, /* What an older dwstub gives after a seek. */
    USUAL_PACKET_SIZE = 400,   /* What gdb assumes. */
};

static void log_packet(const char *direction, struct cursor payload)
{
    log_debug(LOG_REMOTE, "%s %.*s", direction, (int)MIN(cursor_remaining(&payload), LOGGED_SIZE),
              payload.next);
}

static void queue_frame(struct far *far, struct cursor payload)
{
    log_packet("sending", payload);
    rsp_encode_request(connection_output(far->connection), payload.next,
                       cursor_remaining(&payload));
    far->request_count++;
}

static void queue(struct relay *relay, struct cursor payload)
{
    struct far *far = &relay->far;
    if (far->untold_selection.size > 0)
        queue_frame(far, cursor_over_buffer(&far->untold_selection));
    buffer_truncate(&far->untold_selection, 0);
    queue_frame(far, payload);
}

static void on_flush_timer(struct loop_timer *timer)
{
    connection_flush(CONTAINER_OF(timer, struct far, flush_timer)->connection);
}

void far_forward(struct relay *relay, struct cursor request)
{
    queue(relay, request);
    connection_flush(relay->far.connection);
}

void far_interrupt(struct relay *relay)
{
    buffer_add_char(connection_output(relay->far.connection), '\003');
    connection_flush(relay->far.connection);
}

size_t far_read_size(const struct relay *relay)
{
    size_t room = MAX(relay->far.packet_size, (size_t)USUAL_PACKET_SIZE);
    return MIN(room / 2 - REPLY_HEAD_SIZE, (size_t)READ_MAX_SIZE);
}

void far_ask(struct relay *relay, struct inquiry inquiry, const char *format, ...)
{
    AUTO_BUFFER struct buffer request = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&request, format, arguments);
    va_end(arguments);
    queue(relay, cursor_over_buffer(&request));
    struct inquiry *kept = xmemdup(&inquiry, sizeof inquiry, sizeof inquiry);
    DL_APPEND(relay->far.inquiries, kept);
    loop_start_timer(relay->loop, &relay->far.flush_timer, 0);
}

void far_ask_to_open(struct relay *relay, struct inquiry inquiry, const char *path)
{
    AUTO_BUFFER struct buffer hex = { 0 };
    reply_add_hex_text(&hex, path);
    far_ask(relay, inquiry, "vFile:open:%s,0,0", buffer_text(&hex));
}

bool far_read_handle(struct cursor reply, uint64_t *handle)
{
    cursor_expect(&reply, "F");
    *handle = cursor_hex_up_to(&reply, INT32_MAX);
    return cursor_finish(&reply);
}

void far_tell(struct relay *relay, const char *format, ...)
{
    AUTO_BUFFER struct buffer request = { 0 };
    buffer_add_text(&request, TOLD_PREFIX);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&request, format, arguments);
    va_end(arguments);
    queue(relay, cursor_over_buffer(&request));
    if (!loop_timer_is_running(&relay->far.flush_timer))
        loop_start_timer(relay->loop, &relay->far.flush_timer, FLUSH_DELAY_NS);
}

void far_tell_selection(struct relay *relay, struct cursor request)
{
    struct buffer *untold = &relay->far.untold_selection;
    buffer_truncate(untold, 0);
    buffer_add_text(untold, TOLD_PREFIX);
    buffer_add(untold, request.next, cursor_remaining(&request));
}

size_t far_decode(struct relay *relay, const char *bytes, size_t size, enum rsp_token *token)
{
    struct far *far = &relay->far;
    size_t used = rsp_decode(&far->decoder, bytes, size, token);
    if (*token == RSP_PACKET || *token == RSP_NOTIFICATION)
        log_packet("received", cursor_over_buffer(&far->decoder.packet));
    if (*token == RSP_PACKET && far->acknowledges)
        buffer_add_char(connection_output(far->connection), '+');

    /* Until the first reply, it may be a login's greeting that only looks like a packet. */
    if (*token == RSP_BAD_CHECKSUM && far->has_replied)
        relay_end(relay, error_new(ERROR_INVALID, "the link has damaged a packet; a relay needs a "
                                                  "reliable one, such as TCP or ssh"));
    if (*token == RSP_TOO_LONG)
        relay_end(relay, error_new(ERROR_LIMIT, "the far end sent a packet of over %d MiB",
                                   RSP_REPLY_MAX_SIZE >> 20));
    far->has_replied |= *token == RSP_PACKET;
    return used;
}

bool far_finish_inquiry(struct relay *relay, struct cursor packet)
{
    AUTO_FREE struct inquiry *inquiry = relay->far.inquiries;
    if (!inquiry)
        return false;
    DL_DELETE(relay->far.inquiries, inquiry);
    if (inquiry->done)
        inquiry->done(relay, inquiry, packet);
    return true;
}

static void on_acknowledgements_off(struct relay *relay, const struct inquiry *inquiry UNUSED,
                                    struct cursor reply)
{
    relay->far.acknowledges = !cursor_equals(&reply, "OK");
    relay->far.is_pipelined = !relay->far.acknowledges;
}

/* The reply is acknowledged before it comes, so that the client's first request need not wait. */
void far_open(struct relay *relay, struct connection *connection)
{
    relay->far = (struct far){
        .connection = connection,
        .decoder.reads_stub = true,
        .flush_timer.expired = on_flush_timer,
    };
    far_ask(relay, (struct inquiry){ .done = on_acknowledgements_off }, "QStartNoAckMode");
    buffer_add_char(connection_output(connection), '+');
}

void far_close(struct relay *relay)
{
    struct far *far = &relay->far;
    while (far->inquiries) {
        AUTO_FREE struct inquiry *inquiry = far->inquiries;
        DL_DELETE(far->inquiries, inquiry);
    }
    loop_stop_timer(relay->loop, &far->flush_timer);
    connection_drain(far->connection);
    connection_close(far->connection);
    rsp_decoder_free(&far->decoder);
    buffer_free(&far->untold_selection);
}
