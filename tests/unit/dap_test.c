#include "protocol/dap/framing.h"
#include "protocol/dap/message.h"
#include "stub/present/instruction.h"
#include "tests/unit/unit.h"

/* Each message in brackets, and a ! for each fault, of a stream that comes `step` bytes at once. */
static char *transcribe(const char *stream, size_t step)
{
    CLEANUP(dap_decoder_free) struct dap_decoder decoder = { 0 };
    struct buffer out = { 0 };
    for (size_t size = strlen(stream), at = 0; at < size;) {
        bool is_complete;
        struct error *error;
        at += dap_decode(&decoder, stream + at, MIN(step, size - at), &is_complete, &error);
        if (error_discard(error))
            buffer_add_char(&out, '!');
        if (is_complete)
            buffer_printf(&out, "[%s]", buffer_text(&decoder.content));
    }
    return buffer_take(&out);
}

#define GOOD "Content-Length: 2\r\n\r\n{}"

static const struct {
    const char *stream, *transcript;
} streams[] = {
    { GOOD GOOD, "[{}][{}]" },
    { "\r\n" GOOD "\n" GOOD, "[{}][{}]" },
    { "Content-Type: a\r\ncontent-length:  2 \r\nOther: b\r\n\r\n{}", "[{}]" },
    { "Content-Length: 2\n\n{}", "[{}]" },
    { "Content-Length: 0\r\n\r\n" GOOD, "[][{}]" },
    { "Content-Length: 1\r\n\r\n{}" GOOD, "[{][{}]" },
    { "Length: 2\r\n\r\n{}\r\n\r\n" GOOD, "![{}]" },
    { "Content-Length: -2\r\n\r\n{}" GOOD, "![{}]" },
    { "Content-Length: 2x\r\n\r\n{}" GOOD, "![{}]" },
    { "Content-Length: 4194305\r\n\r\n{}" GOOD, "![{}]" },
    { "Content-Length: 99999999999999999999999\r\n\r\n" GOOD, "![{}]" },
};

TEST_EACH(dap, streams_decode_however_they_are_cut, COUNT_OF(streams))
{
    for (size_t step = 1; step < 100; step += step) {
        AUTO_FREE char *transcript = transcribe(streams[_i].stream, step);
        ck_assert_str_eq(transcript, streams[_i].transcript);
    }
}

TEST(dap, an_endless_header_is_one_fault)
{
    AUTO_BUFFER struct buffer stream = { 0 };
    size_t size = (size_t)10 * DAP_MAX_HEADER_SIZE;
    memset(buffer_extend(&stream, size), 'x', size);
    buffer_add_text(&stream, GOOD);
    AUTO_FREE char *transcript = transcribe(stream.data, SIZE_MAX);
    ck_assert_str_eq(transcript, "![{}]");
}

TEST(dap, base64_round_trips)
{
    uint64_t seed = 1;
    AUTO_BUFFER struct buffer bytes = { 0 };
    for (int i = 0; i < 100; i++) {
        AUTO_BUFFER struct buffer back = { 0 };
        buffer_add_char(&bytes, (char)unit_random(&seed));
        json_auto_t *object = json_pack("{s:o}", "data", dap_bytes_json(bytes.data, bytes.size));
        ASSERT_OK(dap_read_bytes(object, "data", &back));
        ck_assert_uint_eq(back.size, bytes.size);
        ck_assert_mem_eq(back.data, bytes.data, bytes.size);
    }
}

TEST(dap, base64_is_the_standard_one)
{
    json_auto_t *text = dap_bytes_json("\xfb\xff\xbf!", 4);
    ck_assert_str_eq(json_string_value(text), "+/+/IQ==");
    json_auto_t *object = json_pack("{s:s, s:s, s:s, s:s, s:s}", "bare", "IQ", "empty", "", "half",
                                    "IQ=", "short", "I", "two", "IQ==IQ==");
    AUTO_BUFFER struct buffer bytes = { 0 };
    ASSERT_OK(dap_read_bytes(object, "bare", &bytes));
    ASSERT_OK(dap_read_bytes(object, "empty", &bytes));
    ASSERT_ERROR(dap_read_bytes(object, "half", &bytes), ERROR_INVALID, "not base64");
    ASSERT_ERROR(dap_read_bytes(object, "short", &bytes), ERROR_INVALID, "not base64");
    ASSERT_ERROR(dap_read_bytes(object, "two", &bytes), ERROR_INVALID, "not base64");
    ck_assert_str_eq(bytes.data, "!");
}

TEST(dap, addresses)
{
    json_auto_t *object = json_pack("{s:s, s:s, s:s, s:i}", "upper", "0XfF", "low", "3", "junk",
                                    "0x1g", "offset", -4);
    uint64_t address;
    ASSERT_OK(dap_read_address(object, "upper", &address));
    ck_assert_uint_eq(address, 0xfb);
    ASSERT_ERROR(dap_read_address(object, "low", &address), ERROR_INVALID, "outside");
    ASSERT_ERROR(dap_read_address(object, "junk", &address), ERROR_INVALID, "an address");
    ASSERT_ERROR(dap_read_address(object, "offset", &address), ERROR_INVALID, "a string");
    ASSERT_ERROR(dap_read_address(NULL, "any", &address), ERROR_INVALID, "missing");
}

TEST(dap, instructions_of_each_architecture)
{
    static const struct {
        const struct arch *arch;
        const char *bytes, *text;
        size_t size;
    } rows[] = {
        { &arch_x86_64, "\x48\x89\xe5\x90", "mov rbp, rsp", 3 },
        { &arch_x86_64, "\x06\x90\x90\x90", ".byte 0x06", 1 },
        { &arch_i386, "\x48\x89\xe5\x90", "dec eax", 1 },
        { &arch_aarch64, "\xfd\x7b\xbf\xa9", "stp x29, x30, [sp, #-0x10]!", 4 },
        { &arch_aarch64, "\x04\x00\x00\x94", "bl #0x1010", 4 },
        { &arch_aarch64, "\xff\xff\xff\xff", ".inst 0xffffffff", 4 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer text = { 0 };
        struct code code = { 0x1000, (const uint8_t *)rows[i].bytes, .size = 4 };
        ck_assert_uint_eq(render_instruction(&text, rows[i].arch, &code), rows[i].size);
        ck_assert_str_eq(text.data, rows[i].text);
    }
}
