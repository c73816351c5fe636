#include "protocol/dap/framing.h"

#include <ctype.h>
#include <string.h>

static const char length_name[] = "content-length:";

static void start_over(struct dap_decoder *decoder, bool is_recovering)
{
    *decoder = (struct dap_decoder){ .content = decoder->content, .is_recovering = is_recovering };
}

static struct error *parse_length(struct dap_decoder *decoder)
{
    static const char spaces[] = " \t\r";
    const char *text = buffer_text(&decoder->content);
    const char *digits = text + strspn(text, spaces);
    char *end;
    unsigned long long length = strtoull(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) ||
        end + strspn(end, spaces) != text + decoder->content.size)
        return error_new(ERROR_INVALID, "Content-Length is not a number of bytes");
    if (length > DAP_MAX_MESSAGE_SIZE)
        return error_new(ERROR_LIMIT, "the message is larger than the limit of %d MiB",
                         DAP_MAX_MESSAGE_SIZE >> 20);
    decoder->length = (size_t)length;
    decoder->state = DAP_IN_HEADER;
    buffer_truncate(&decoder->content, 0);
    return NULL;
}

/* The name is looked for anywhere: it may follow the rest of a message that was longer than it
 * claimed. */
static void seek_length(struct dap_decoder *decoder, char byte)
{
    int lower = tolower((unsigned char)byte);
    if (lower != length_name[decoder->matched])
        decoder->matched = 0;
    if (lower != length_name[decoder->matched] || length_name[++decoder->matched])
        return;
    decoder->state = DAP_IN_LENGTH;
    decoder->is_recovering = false;
    decoder->header_has_text = true;
    buffer_truncate(&decoder->content, 0);
}

static struct error *take_header_byte(struct dap_decoder *decoder, char byte)
{
    if (decoder->state == DAP_SEEKING_LENGTH)
        seek_length(decoder, byte);
    else if (decoder->state == DAP_IN_LENGTH && byte != '\n')
        buffer_add_char(&decoder->content, byte);
    if (decoder->is_recovering)
        return NULL;
    if (++decoder->header_size > DAP_MAX_HEADER_SIZE)
        return error_new(ERROR_LIMIT, "the header is longer than %d bytes", DAP_MAX_HEADER_SIZE);
    if (byte != '\n') {
        decoder->line_size += byte != '\r';
        decoder->header_has_text |= byte != '\r';
        return NULL;
    }

    bool is_blank = decoder->line_size == 0;
    decoder->line_size = 0;
    if (decoder->state == DAP_IN_LENGTH)
        return parse_length(decoder);
    if (is_blank && decoder->state == DAP_IN_HEADER)
        decoder->state = DAP_IN_CONTENT;
    else if (is_blank && decoder->header_has_text)
        return error_new(ERROR_INVALID, "the header has no Content-Length");
    return NULL;
}

size_t dap_decode(struct dap_decoder *decoder, const char *bytes, size_t size, bool *is_complete,
                  struct error **error)
{
    *is_complete = false;
    *error = NULL;
    size_t used = 0;
    while (used < size && decoder->state != DAP_IN_CONTENT && !*error)
        *error = take_header_byte(decoder, bytes[used++]);
    if (*error)
        start_over(decoder, true);
    if (decoder->state != DAP_IN_CONTENT)
        return used;

    size_t taken = MIN(size - used, decoder->length - decoder->content.size);
    buffer_add(&decoder->content, bytes + used, taken);
    *is_complete = decoder->content.size == decoder->length;
    if (*is_complete)
        start_over(decoder, false);
    return used + taken;
}

void dap_decoder_free(struct dap_decoder *decoder)
{
    buffer_free(&decoder->content);
}

void dap_encode(struct buffer *out, const char *content, size_t size)
{
    buffer_printf(out, "Content-Length: %zu\r\n\r\n", size);
    buffer_add(out, content, size);
}
