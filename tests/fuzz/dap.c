/* The Debug Adapter Protocol's framing and requests, and each kind of member in their arguments. */
#include <assert.h>

#include "protocol/dap/framing.h"
#include "protocol/dap/message.h"
#include "tests/fuzz/fuzz.h"

static void read_request(const char *text, size_t size)
{
    CLEANUP(dap_message_free) struct dap_message message;
    if (error_discard(dap_parse_request(text, size, &message)))
        return;
    const char *data = "";
    bool flag;
    int64_t integer;
    uint64_t count, address;
    json_t *array;
    error_free(DAP_READ(message.arguments, OPTIONAL("data", &data), OPTIONAL("flag", &flag),
                        OPTIONAL("offset", &integer), OPTIONAL("list", &array),
                        REQUIRED("count", &count)));
    error_free(dap_read_address(message.arguments, "at", &address));
    AUTO_BUFFER struct buffer bytes = { 0 };
    error_free(dap_read_bytes(message.arguments, "data", &bytes));
}

void fuzz_dap(struct input input)
{
    size_t step = 1 + input_number(&input, 1);
    read_request((const char *)input.bytes, input.size);

    CLEANUP(dap_decoder_free) struct dap_decoder decoder = { 0 };
    while (input.size > 0) {
        bool is_complete = false;
        AUTO_ERROR struct error *error = NULL;
        input_take(&input, dap_decode(&decoder, (const char *)input.bytes, MIN(step, input.size),
                                      &is_complete, &error));
        assert(decoder.content.size <= DAP_MAX_MESSAGE_SIZE);
        if (is_complete)
            read_request(buffer_text(&decoder.content), decoder.content.size);
    }
}
