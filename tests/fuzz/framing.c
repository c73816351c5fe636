/* The remote protocol's framing: any bytes as a client's stream, and any bytes as a reply. */
#include <assert.h>
#include <string.h>

#include "protocol/rsp/cursor.h"
#include "protocol/rsp/framing.h"
#include "protocol/rsp/reply.h"
#include "stub/io/access.h"
#include "tests/fuzz/fuzz.h"

static void assert_same(const struct buffer *buffer, const void *bytes, size_t size)
{
    assert(buffer->size == size && (size == 0 || memcmp(buffer->data, bytes, size) == 0));
}

/* Records the tokens and packets in a stream that arrives `step` bytes at a time. */
static void transcribe(struct input stream, size_t step, struct buffer *out)
{
    CLEANUP(rsp_decoder_free) struct rsp_decoder decoder = { 0 };
    while (stream.size > 0) {
        enum rsp_token token;
        const char *bytes = (const char *)stream.bytes;
        input_take(&stream, rsp_decode(&decoder, bytes, MIN(step, stream.size), &token));
        if (token != RSP_NOTHING)
            buffer_add_char(out, (char)token);
        if (token == RSP_PACKET)
            buffer_add(out, decoder.packet.data, decoder.packet.size);
    }
}

static void check_stream(struct input stream, size_t step)
{
    AUTO_BUFFER struct buffer whole = { 0 }, split = { 0 };
    transcribe(stream, SIZE_MAX, &whole);
    transcribe(stream, step, &split);
    assert_same(&whole, split.data, split.size);
    access_classify_opening((const char *)stream.bytes, stream.size);
}

static void expand_runs(struct cursor payload, struct buffer *out)
{
    char last = '\0';
    while (!cursor_at_end(&payload)) {
        size_t count = 1;
        if (cursor_accept(&payload, "*"))
            count = (size_t)cursor_char(&payload) - 29;
        else
            last = cursor_char(&payload);
        memset(buffer_extend(out, count), last, count);
    }
}

static void check_reply(struct input data, size_t room)
{
    AUTO_BUFFER struct buffer payload = { 0 }, frame = { 0 }, expanded = { 0 }, received = { 0 };
    size_t taken = reply_add_binary_within(&payload, data.bytes, data.size, room);
    assert(payload.size <= room);
    rsp_encode_packet(&frame, payload.data, payload.size);

    CLEANUP(rsp_decoder_free) struct rsp_decoder decoder = { 0 };
    enum rsp_token token;
    size_t used = rsp_decode(&decoder, frame.data, frame.size, &token);
    assert(used == frame.size && token == RSP_PACKET);
    expand_runs(cursor_over(decoder.packet.data, decoder.packet.size), &expanded);
    struct cursor escaped = cursor_over(expanded.data, expanded.size);
    cursor_binary(&escaped, &received);
    assert_same(&received, data.bytes, taken);
}

void fuzz_framing(struct input input)
{
    size_t size = 1 + input_number(&input, 1);
    check_stream(input, size);
    check_reply(input, size * size);
}
