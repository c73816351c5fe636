#include <signal.h>
#include <stdio.h>

#include "protocol/rsp/briefing.h"
#include "protocol/rsp/framing.h"
#include "protocol/rsp/reply.h"
#include "protocol/rsp/signals.h"
#include "protocol/rsp/thread_id.h"
#include "tests/unit/unit.h"

#define AUTO_DECODER CLEANUP(rsp_decoder_free)

static struct cursor over(const char *text)
{
    return cursor_over(text, strlen(text));
}

/* Describes the tokens in `input`, which arrives `step` bytes at a time. */
static char *transcribe(const char *input, size_t size, size_t step)
{
    static const char *const names[] = {
        [RSP_NOTHING] = "",         [RSP_ACK] = "ack ",          [RSP_NAK] = "nak ",
        [RSP_INTERRUPT] = "break ", [RSP_BAD_CHECKSUM] = "bad ", [RSP_TOO_LONG] = "long ",
    };
    AUTO_DECODER struct rsp_decoder decoder = { 0 };
    struct buffer out = { 0 };
    for (size_t done = 0; done < size;) {
        enum rsp_token token;
        done += rsp_decode(&decoder, input + done, MIN(step, size - done), &token);
        if (token == RSP_PACKET)
            buffer_printf(&out, "[%.8s] ", decoder.packet.data);
        else
            buffer_add_text(&out, names[token]);
        ck_assert_uint_le(decoder.packet.size, RSP_PACKET_MAX_SIZE);
    }
    return buffer_take(&out);
}

static const struct {
    const char *input, *tokens;
} streams[] = {
    { "+$g#67-\003", "ack [g] nak break " },
    { "$#00", "[] " },
    { "$OK#9A$OK#9a", "[OK] [OK] " },
    { "\r\nnoise$g#67", "[g] " },
    { "$g#68$g#6x$#0x$g#67", "bad bad bad [g] " },
    { "$cut short$g#67", "[g] " },
    { "$g#6$g#67", "[g] " },
    { "$+\003#2e", "[+\003] " },
    { "$}#7d", "[}] " },
};

TEST_EACH(rsp, tokens_do_not_depend_on_how_input_is_split, COUNT_OF(streams))
{
    size_t size = strlen(streams[_i].input);
    for (size_t step = 1; step <= size; step++) {
        AUTO_FREE char *tokens = transcribe(streams[_i].input, size, step);
        ck_assert_str_eq(tokens, streams[_i].tokens);
    }
}

TEST(rsp, packet_past_the_limit_is_dropped)
{
    AUTO_BUFFER struct buffer input = { 0 };
    for (size_t size = RSP_PACKET_MAX_SIZE; size < RSP_PACKET_MAX_SIZE * 8; size = 4 * size + 4) {
        buffer_add_char(&input, '$');
        memset(buffer_extend(&input, size), '@', size);
        buffer_add_text(&input, "#00");
    }
    buffer_add_text(&input, "$g#67");
    AUTO_FREE char *tokens = transcribe(input.data, input.size, 4000);
    ck_assert_str_eq(tokens, "[@@@@@@@@] long [g] ");
}

TEST(rsp, frames)
{
    AUTO_BUFFER struct buffer out = { 0 };
    rsp_encode_packet(&out, NULL, 0);
    rsp_encode_packet(&out, "0000000000000000", 16);
    rsp_encode_notification(&out, "Stop:W00", 8);
    ck_assert_str_eq(out.data, "$#00$0*,#86%Stop:W00#97");
}

/* Undoes runs and escapes. gdb takes one pass for each; lldb does both in one. */
static void expand(const struct buffer *in, bool runs, bool escapes, struct buffer *out)
{
    for (size_t i = 0; i < in->size; i++) {
        if (runs && in->data[i] == '*') {
            char repeated = out->data[out->size - 1];
            for (int count = in->data[++i] - 29; count > 0; count--)
                buffer_add_char(out, repeated);
        } else if (escapes && in->data[i] == '}') {
            buffer_add_char(out, (char)(in->data[++i] ^ 0x20));
        } else {
            buffer_add_char(out, in->data[i]);
        }
    }
}

static void assert_same(const struct buffer *a, const struct buffer *b)
{
    ck_assert_uint_eq(a->size, b->size);
    ck_assert(memcmp(buffer_text(a), buffer_text(b), a->size) == 0);
}

/* Runs of every length, of the bytes that are reserved and of those that they become. */
static void add_awkward_bytes(struct buffer *data, uint64_t *seed)
{
    static const char awkward[] = "$#}*\004\003]\n0\0\377";
    for (uint64_t runs = unit_random(seed) % 12; runs > 0; runs--) {
        size_t length = unit_random(seed) % 2 ? 1 : unit_random(seed) % 220;
        char byte = awkward[unit_random(seed) % sizeof awkward];
        memset(buffer_extend(data, length), byte, length);
    }
}

TEST(rsp, binary_replies_reach_gdb_and_lldb_intact)
{
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        AUTO_BUFFER struct buffer data = { 0 }, payload = { 0 }, frame = { 0 };
        for (int pieces = round % 50 ? 1 : 100; pieces > 0; pieces--)
            add_awkward_bytes(&data, &seed);
        reply_add_binary(&payload, data.data, data.size);
        rsp_encode_packet(&frame, payload.data, payload.size);

        AUTO_DECODER struct rsp_decoder decoder = { 0 };
        enum rsp_token token;
        ck_assert_uint_eq(rsp_decode(&decoder, frame.data, frame.size, &token), frame.size);
        ck_assert_int_eq(token, RSP_PACKET);

        AUTO_BUFFER struct buffer escaped = { 0 }, by_gdb = { 0 }, by_lldb = { 0 };
        expand(&decoder.packet, true, false, &escaped);
        struct cursor cursor = cursor_over(escaped.data, escaped.size);
        cursor_binary(&cursor, &by_gdb);
        expand(&decoder.packet, true, true, &by_lldb);
        assert_same(&by_gdb, &data);
        assert_same(&by_lldb, &data);
    }
}

TEST(rsp, bounded_binary_takes_all_that_fits)
{
    for (uint64_t seed = 2, round = 0; round < 2000; round++) {
        AUTO_BUFFER struct buffer data = { 0 }, payload = { 0 }, back = { 0 };
        add_awkward_bytes(&data, &seed);
        size_t room = unit_random(&seed) % 300;
        size_t taken = reply_add_binary_within(&payload, data.data, data.size, room);
        ck_assert_uint_le(payload.size, room);
        ck_assert(taken == data.size || payload.size + 2 > room);
        expand(&payload, false, true, &back);
        buffer_truncate(&data, taken);
        assert_same(&back, &data);
    }
}

TEST(rsp, hex_agrees_with_printf)
{
    for (uint64_t seed = 3, size = 0; size < 300; size++) {
        AUTO_BUFFER struct buffer data = { 0 }, expected = { 0 }, hex = { 0 }, back = { 0 };
        for (size_t i = 0; i < size; i++) {
            buffer_add_char(&data, (char)unit_random(&seed));
            buffer_printf(&expected, "%02x", (uint8_t)data.data[i]);
        }
        reply_add_hex(&hex, data.data, size);
        assert_same(&hex, &expected);
        struct cursor cursor = over(hex.data);
        cursor_hex_data(&cursor, &back);
        assert_same(&back, &data);
    }
}

TEST(rsp, plain_text_cannot_end_a_frame)
{
    AUTO_BUFFER struct buffer reply = { 0 };
    reply_add_plain_text(&reply, "a#b$*}\n");
    ck_assert_str_eq(reply.data, "a\\x23b\\x24\\x2a\\x7d\\x0a");
}

static const struct {
    const char *text;
    bool valid;
    uint64_t value;
} numbers[] = {
    { "0", true, 0 },
    { "DeadBeef", true, 0xdeadbeef },
    { "000ffffffffffffffff", true, UINT64_MAX },
    { "10000000000000000", false, 0 },
    { "", false, 0 },
    { "-1", false, 0 },
    { "\x10", false, 0 },
};

TEST_EACH(rsp, numbers, COUNT_OF(numbers))
{
    struct cursor cursor = over(numbers[_i].text);
    ck_assert_uint_eq(cursor_hex(&cursor), numbers[_i].value);
    ck_assert_int_eq(cursor_finish(&cursor), numbers[_i].valid);
}

TEST(rsp, failure_is_sticky)
{
    struct cursor cursor = over("10;20");
    ck_assert_uint_eq(cursor_hex(&cursor), 16);
    cursor_expect(&cursor, ",");
    ck_assert(!cursor_accept(&cursor, ";"));
    ck_assert_uint_eq(cursor_hex(&cursor), 0);
    ck_assert(cursor_at_end(&cursor));
    ASSERT_ERROR(cursor_check_end(&cursor), ERROR_INVALID, "malformed");
}

TEST(rsp, malformed_data_fails)
{
    AUTO_BUFFER struct buffer out = { 0 };
    struct cursor odd = over("abc"), nul = over("610062"), cut = over("ab}"), big = over("100"),
                  few = over("01");
    uint16_t two_bytes = 1;
    cursor_hex_data(&odd, &out);
    free(cursor_hex_string(&nul));
    cursor_binary(&cut, &out);
    cursor_hex_up_to(&big, 255);
    cursor_hex_bytes(&few, &two_bytes, sizeof two_bytes);
    ck_assert(odd.failed && nul.failed && cut.failed && big.failed && few.failed);
    ck_assert_uint_eq(two_bytes, 0);
}

TEST(rsp, a_zeroed_cursor_is_empty)
{
    struct cursor zeroed = { 0 };
    struct cursor field = cursor_field(&zeroed, ';');
    ck_assert(cursor_finish(&field) && cursor_finish(&zeroed));
}

TEST(rsp, fields)
{
    struct cursor cursor = over("a;;bc");
    static const char *const expected[] = { "a", "", "bc" };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct cursor field = cursor_field(&cursor, ';');
        ck_assert(cursor_equals(&field, expected[i]));
    }
    ck_assert(cursor_finish(&cursor));
}

static const struct {
    const char *text, *canonical; /* NULL for a malformed one. */
} thread_ids[] = {
    { "p1A.2b", "p1a.2b" }, { "p1a", "p1a.-1" }, { "p-1.-1", "p-1.-1" },
    { "-1", "p-1.-1" },     { "0", "p0.0" },     { "2b", "p0.2b" },
    { "p1.", NULL },        { "-2", NULL },      { "p80000000.1", NULL },
};

TEST_EACH(rsp, thread_ids, COUNT_OF(thread_ids))
{
    struct cursor cursor = over(thread_ids[_i].text);
    AUTO_BUFFER struct buffer text = { 0 };
    reply_add_thread_id(&text, cursor_thread_id(&cursor), true);
    ck_assert_pstr_eq(cursor_finish(&cursor) ? text.data : NULL, thread_ids[_i].canonical);
}

TEST(rsp, thread_patterns)
{
    ck_assert(thread_id_matches((struct thread_id){ 5, THREAD_ID_ALL }, 5, 6));
    ck_assert(thread_id_matches((struct thread_id){ THREAD_ID_ANY, 6 }, 5, 6));
    ck_assert(!thread_id_matches((struct thread_id){ 4, THREAD_ID_ALL }, 5, 6));
    ck_assert(!thread_id_matches((struct thread_id){ 5, 5 }, 5, 6));
}

TEST(rsp, every_signal_survives_the_round_trip)
{
    for (int number = 0; number <= LINUX_SIGNAL_MAX; number++)
        ck_assert_int_eq(signal_from_gdb(signal_to_gdb(number)), number);
    ck_assert_uint_eq(signal_to_gdb(SIGUSR1), 0x1e);
    ck_assert_uint_eq(signal_to_gdb(34), 46);
    ck_assert_int_eq(signal_from_gdb(7), -1); /* SIGEMT */
}

/* Through the run-length encoding and the escapes, as a relay gets it. */
TEST_EACH(rsp, a_briefing_arrives_intact, 50)
{
    uint64_t seed = (uint64_t)_i + 1;
    AUTO_BUFFER struct buffer answer = { 0 }, escaped = { 0 }, payload = { 0 }, frame = { 0 };
    for (uint64_t runs = unit_random(&seed) % 300; runs > 0; runs--) {
        size_t length = 1 + unit_random(&seed) % 40;
        memset(buffer_extend(&answer, length), (int)(unit_random(&seed) % 256), length);
    }
    struct briefing sent = { BRIEFING_COMPLETE, seed, { 7, 9 }, { 0 } }, got = { 0 };
    briefing_add(&sent, "7 g", &answer);
    briefing_add(&sent, "0 gone", NULL);
    briefing_encode(&sent, &payload);
    reply_add_binary(&escaped, buffer_text(&answer), answer.size);
    rsp_encode_packet(&frame, buffer_text(&escaped), escaped.size);
    rsp_encode_notification(&frame, payload.data, payload.size);

    AUTO_DECODER struct rsp_decoder decoder = { .reads_stub = true };
    enum rsp_token token;
    size_t used = rsp_decode(&decoder, frame.data, frame.size, &token);
    ck_assert(token == RSP_PACKET && decoder.packet.size == escaped.size);
    ck_assert_mem_eq(buffer_text(&decoder.packet), buffer_text(&escaped), escaped.size);
    rsp_decode(&decoder, frame.data + used, frame.size - used, &token);
    ck_assert_int_eq(token, RSP_NOTIFICATION);

    struct cursor rest = cursor_over_buffer(&decoder.packet);
    cursor_expect(&rest, BRIEFING_PREFIX);
    cursor_briefing(&rest, &got);
    ck_assert(cursor_finish(&rest) && got.request_count == seed && got.selected.tid == 9);
    struct cursor records = cursor_over_buffer(&got.records);
    struct briefing_record first = cursor_briefing_record(&records);
    ck_assert(cursor_equals(&first.key, "7 g") && cursor_remaining(&first.answer) == answer.size);
    ck_assert_mem_eq(first.answer.next, buffer_text(&answer), answer.size);
    ck_assert(cursor_briefing_record(&records).is_withdrawn && cursor_finish(&records));
    buffer_free(&sent.records);
    buffer_free(&got.records);
}
