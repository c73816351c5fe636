#include "stub/relay/route.h"

#include "stub/relay/answers.h"
#include "stub/relay/far.h"
#include "stub/relay/files.h"
#include "stub/relay/local.h"
#include "stub/relay/near.h"
#include "stub/relay/pages.h"

#define LOGIN_PATIENCE_NS (120 * NS_PER_S)

typedef enum outcome server(struct relay *relay, struct request request);

static server *const briefed_servers[KIND_COUNT] = {
    [KIND_SELECT] = sure_select,           [KIND_INSERT] = sure_insert,
    [KIND_REMOVE] = sure_remove,           [KIND_SET_SIGNALS] = sure_set_signals,
    [KIND_SET_SWITCH] = sure_set_switch,   [KIND_SET_OPTIONS] = sure_set_options,
    [KIND_SET_MODE] = sure_set_mode,       [KIND_READ_MEMORY] = local_read_memory,
    [KIND_IS_ALIVE] = sure_is_alive,       [KIND_QUESTION] = local_answer_question,
    [KIND_DOCUMENT] = local_read_document, [KIND_LIST_FIRST] = local_list_first,
    [KIND_LIST_NEXT] = local_list_next,    [KIND_FILE] = files_serve,
};

static server *const plain_servers[KIND_COUNT] = {
    [KIND_READ_MEMORY] = pages_read_memory,
    [KIND_FILE] = files_serve,
};

static struct request request_in_hand(const struct relay *relay)
{
    return request_classify(buffer_text(&relay->request), relay->request.size);
}

static bool is_handshake(struct request request)
{
    return cursor_accept(&request.whole, "qSupported");
}

/* Requests. */

static void forward_handshake(struct relay *relay, struct request request)
{
    AUTO_BUFFER struct buffer offer = { 0 };
    buffer_add(&offer, request.whole.next, cursor_remaining(&request.whole));
    buffer_printf(&offer, "%c" RELAY_FEATURE, strchr(offer.data, ':') ? ';' : ':');
    far_forward(relay, cursor_over_buffer(&offer));
    if (!relay->far.briefs)
        relay->far.request_count = 0;
}

static void forward(struct relay *relay, struct request request)
{
    if (is_handshake(request))
        forward_handshake(relay, request);
    else
        far_forward(relay, request.whole);
    if (!request_only_looks(request.kind)) {
        answers_doubt(relay);
        reading_free(&relay->document);
        files_note_change(relay, request);
    }
    pages_note_request(relay, request);
    relay->may_be_non_stop |= request.kind == KIND_SET_MODE && !cursor_equals(&request.args, "0");

    /* In non-stop mode, a resume has its reply at once. */
    bool is_open_ended = (request.kind == KIND_RESUME && !relay->may_be_non_stop) ||
                         request.kind == KIND_MONITOR || request.kind == KIND_NO_REPLY;
    relay->state = is_open_ended ? RELAY_AWAITS_TARGET : RELAY_AWAITS_REPLY;
}

static void answer(struct relay *relay, struct cursor reply)
{
    near_send(&relay->near, reply);
    if (relay->state != RELAY_IDLE)
        connection_resume(relay->near.connection);
    relay->state = RELAY_IDLE;
}

static void serve(struct relay *relay)
{
    struct request request = request_in_hand(relay);
    if (cursor_equals(&request.whole, "QStartNoAckMode")) {
        answer(relay, cursor_over_text("OK"));
        relay->near.acknowledges = false;
        return;
    }
    server *local = (relay->far.briefs ? briefed_servers : plain_servers)[request.kind];
    bool is_in_order = relay->state != RELAY_AWAITS_TARGET && relay->far.is_pipelined;
    buffer_truncate(&relay->reply, 0);
    switch (local && is_in_order ? local(relay, request) : FORWARD) {
    case ANSWERED:
        answer(relay, cursor_over_buffer(&relay->reply));
        break;
    case FORWARD:
        forward(relay, request);
        break;
    case WAIT:
        relay->state = RELAY_HOLDING;
        break;
    }
}

static size_t receive_from_client(void *owner, const char *bytes, size_t size)
{
    struct relay *relay = owner;
    bool is_busy = relay->state == RELAY_HOLDING || relay->state == RELAY_AWAITS_REPLY;
    if (relay->is_over || (is_busy && bytes[0] == '$'))
        return 0;
    enum rsp_token token;
    size_t used = near_decode(&relay->near, bytes, is_busy ? 1 : size, &token);
    if (token == RSP_INTERRUPT)
        far_interrupt(relay);
    if (token == RSP_PACKET) {
        buffer_truncate(&relay->request, 0);
        buffer_add(&relay->request, relay->near.decoder.packet.data,
                   relay->near.decoder.packet.size);
        serve(relay);
    }
    return used;
}

/* Replies. */

/* The client is not to know of the relay. */
static void answer_handshake(struct relay *relay, struct cursor features)
{
    buffer_truncate(&relay->reply, 0);
    while (!cursor_at_end(&features)) {
        struct cursor feature = cursor_field(&features, ';'), value = feature;
        if (cursor_accept(&value, "PacketSize="))
            relay->far.packet_size = cursor_hex(&value);
        if (cursor_equals(&feature, RELAY_FEATURE))
            relay->far.briefs = true;
        else
            buffer_printf(&relay->reply, "%s%.*s", relay->reply.size ? ";" : "",
                          (int)cursor_remaining(&feature), feature.next);
    }
    answer(relay, cursor_over_buffer(&relay->reply));
}

static bool is_console_output(struct request request, struct cursor packet)
{
    return request.kind != KIND_READ_MEMORY && !cursor_equals(&packet, "OK") &&
           cursor_accept(&packet, "O");
}

static void pass_on(struct relay *relay, struct cursor packet)
{
    struct request request = request_in_hand(relay);
    bool is_awaited = relay->state == RELAY_AWAITS_REPLY || relay->state == RELAY_AWAITS_TARGET;
    if (!is_awaited || is_console_output(request, packet)) {
        near_send(&relay->near, packet);
    } else if (is_handshake(request)) {
        answer_handshake(relay, packet);
    } else {
        relay->reads_bare_binary |=
            cursor_equals(&request.whole, "x0,0") && cursor_equals(&packet, "OK");
        files_note_reply(relay, request, packet);
        pages_note_reply(relay, request, packet);
        answer(relay, packet);
    }
}

static void take_notification(struct relay *relay, struct cursor payload)
{
    if (!cursor_accept(&payload, BRIEFING_PREFIX)) {
        near_notify(&relay->near, payload);
        return;
    }
    struct error *error = answers_take_briefing(relay, payload);
    if (error)
        relay_end(relay, error);
}

static size_t receive_from_stub(void *owner, const char *bytes, size_t size)
{
    struct relay *relay = owner;
    if (relay->is_over)
        return 0;
    enum rsp_token token;
    size_t used = far_decode(relay, bytes, size, &token);
    struct cursor payload = cursor_over_buffer(&relay->far.decoder.packet);
    if (relay->state == RELAY_HOLDING || relay->state == RELAY_AWAITS_REPLY ||
        (relay->state == RELAY_AWAITS_TARGET && request_in_hand(relay).kind == KIND_MONITOR))
        near_keep_waiting(&relay->near);
    if (token == RSP_NOTIFICATION)
        take_notification(relay, payload);
    else if (token == RSP_PACKET && !far_finish_inquiry(relay, payload))
        pass_on(relay, payload);
    else if (token == RSP_PACKET && relay->state == RELAY_HOLDING)
        serve(relay);
    return used;
}

static void on_client_lost(void *owner, const char *reason UNUSED)
{
    relay_end(owner, NULL);
}

/* A stub closes the link by itself once it has nothing left to debug. */
static void on_stub_lost(void *owner, const char *reason UNUSED)
{
    struct relay *relay = owner;
    bool is_orderly = relay->far.has_replied &&
                      (relay->state == RELAY_IDLE || request_in_hand(relay).kind == KIND_NO_REPLY);
    relay_end(relay, is_orderly ? NULL
                                : error_new(ERROR_NOT_FOUND,
                                            relay->far.has_replied
                                                ? "the link to the far end was lost"
                                                : "the far end closed the link without a word; "
                                                  "check that a stub serves there"));
}

/* ssh may be asking for a password. */
static void on_login_timer(struct loop_timer *timer)
{
    struct relay *relay = CONTAINER_OF(timer, struct relay, login_timer);
    if (relay->far.has_replied || clock_ns(CLOCK_MONOTONIC) - relay->started_ns > LOGIN_PATIENCE_NS)
        return;
    if (relay->state != RELAY_IDLE)
        near_keep_waiting(&relay->near);
    loop_start_timer(relay->loop, timer, KEEP_WAITING_NS);
}

void route_begin(struct relay *relay, struct connection *client, struct connection *stub)
{
    static const struct connection_handler client_handler = { receive_from_client, on_client_lost };
    static const struct connection_handler stub_handler = { receive_from_stub, on_stub_lost };
    relay->near = (struct near){ .connection = client, .acknowledges = true };
    far_open(relay, stub);
    relay->started_ns = clock_ns(CLOCK_MONOTONIC);
    relay->login_timer.expired = on_login_timer;
    loop_start_timer(relay->loop, &relay->login_timer, KEEP_WAITING_NS);
    connection_set_handler(client, &client_handler, relay);
    connection_set_handler(stub, &stub_handler, relay);
}

void route_end(struct relay *relay)
{
    loop_stop_timer(relay->loop, &relay->login_timer);
    near_close(&relay->near);
    far_close(relay);
    files_free(&relay->files);
    pages_free(relay);
    answers_free(&relay->answers);
    reading_free(&relay->document);
    reading_free(&relay->list);
    buffer_free(&relay->request);
    buffer_free(&relay->reply);
}
