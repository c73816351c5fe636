/* A relay between a client and a far end that both say anything. Each line of the input is one
 * message, and its first byte tells which kind. */
#include <sys/socket.h>

#include "protocol/rsp/deflated.h"
#include "stub/relay/route.h"
#include "tests/fuzz/fake.h"

enum {
    TURNS_PER_LINE = 4
};

struct rig {
    struct relay relay;
    int client, stub;
};

static void take_turns(struct rig *rig)
{
    char unread[16384];
    for (int turn = 0; turn < TURNS_PER_LINE; turn++) {
        fuzz_turn(rig->relay.loop);
        while (read(rig->client, unread, sizeof unread) > 0 ||
               read(rig->stub, unread, sizeof unread) > 0)
            turn = 0;
    }
}

/* "KEY=ANSWER" and "KEY", with tabs between. The answer "B" stands for a block. */
static void add_briefing(struct cursor line, struct buffer *frame)
{
    struct briefing briefing = { BRIEFING_COMPLETE, UINT64_MAX, { 1, 1 }, { 0 } };
    while (!cursor_at_end(&line)) {
        struct cursor text = cursor_field(&line, '\t');
        pid_t subject = cursor_char(&text) & 1;
        AUTO_FREE char *key = briefing_key_of(subject, cursor_field(&text, '='));
        AUTO_BUFFER struct buffer answer = { 0 };
        if (cursor_equals(&text, "B"))
            buffer_add(&answer, &(struct block){ 1, true, "bytes" }, sizeof(struct block));
        else
            buffer_add(&answer, text.next, cursor_remaining(&text));
        briefing_add(&briefing, key, answer.size ? &answer : NULL);
    }
    AUTO_BUFFER struct buffer payload = { 0 };
    briefing_encode(&briefing, &payload);
    rsp_encode_notification(frame, payload.data, payload.size);
    buffer_free(&briefing.records);
}

static void send_line(struct rig *rig, struct cursor line)
{
    AUTO_BUFFER struct buffer frame = { 0 }, piece = { 0 };
    char kind = cursor_char(&line);
    if (kind == '>' || kind == '<') {
        rsp_encode_request(&frame, line.next, cursor_remaining(&line));
    } else if (kind == '%') {
        rsp_encode_notification(&frame, line.next, cursor_remaining(&line));
    } else if (kind == 'B') {
        add_briefing(line, &frame);
    } else if (kind == 'C') {
        fake_cache_hold((struct input){ (const uint8_t *)line.next, cursor_remaining(&line) });
    } else if (kind == 'P') {
        buffer_add_char(&piece, 'F');
        reply_add_deflated(&piece, line.next, cursor_remaining(&line));
        rsp_encode_packet(&frame, piece.data, piece.size);
    } else {
        buffer_add(&frame, line.next, cursor_remaining(&line));
    }
    send(kind == '>' || kind == ')' ? rig->client : rig->stub, frame.data, frame.size,
         MSG_NOSIGNAL);
    take_turns(rig);
}

void fuzz_relay(struct input input)
{
    struct loop *loop = loop_new();
    struct rig rig = { .relay = { .loop = loop, .host = "" } };
    route_begin(&rig.relay, fuzz_connect(loop, &rig.client), fuzz_connect(loop, &rig.stub));
    struct cursor lines = cursor_over((const char *)input.bytes, input.size);
    while (!cursor_at_end(&lines) && !rig.relay.is_over)
        send_line(&rig, cursor_field(&lines, '\n'));
    route_end(&rig.relay);
    error_free(rig.relay.failure);
    fake_cache_hold((struct input){ 0 });
    loop_free(loop);
    close(rig.client);
    close(rig.stub);
}
