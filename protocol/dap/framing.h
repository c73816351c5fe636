/* The Debug Adapter Protocol's framing: header lines, a blank line, and Content-Length bytes. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    DAP_MAX_HEADER_SIZE = 4096,
    DAP_MAX_MESSAGE_SIZE = 4 << 20,
};

enum dap_decoder_state {
    DAP_SEEKING_LENGTH,
    DAP_IN_LENGTH,
    DAP_IN_HEADER,
    DAP_IN_CONTENT,
};

/* A zeroed decoder is ready for use. */
struct dap_decoder {
    struct buffer content;

    enum dap_decoder_state state;
    size_t matched; /* Of the name "Content-Length:". */
    size_t header_size, line_size;
    bool header_has_text;
    size_t length;
    bool is_recovering; /* From a fault that has been reported. */
};

/* Takes bytes up to the end of one message or one fault, and returns how many it used. A message
 * sets *is_complete, and lies in decoder->content until the next call. A fault sets *error; what
 * follows it is skipped up to the next Content-Length, since its own length cannot be trusted. */
size_t dap_decode(struct dap_decoder *decoder, const char *bytes, size_t size, bool *is_complete,
                  struct error **error);

void dap_decoder_free(struct dap_decoder *decoder);

/* Appends a message with its header. */
void dap_encode(struct buffer *out, const char *content, size_t size);
