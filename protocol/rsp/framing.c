#include "protocol/rsp/framing.h"

#include "base/bytes.h"
#include "protocol/rsp/block.h"
#include "protocol/rsp/cursor.h"
#include "protocol/rsp/reply.h"

/* A run is its byte, '*', and the number of repeats plus RUN_BIAS as a printable character. */
enum {
    RUN_BIAS = 29,
    RUN_MIN_REPEATS = ' ' - RUN_BIAS,
    RUN_MAX_REPEATS = '~' - RUN_BIAS,
};

/* Runs are looked for by sampling words. In a small reply, such as registers, that finds all of 15
 * bytes or more. In bulk data, short runs would cost more time than they save. */
enum {
    WORD = sizeof(uint64_t),
    BULK_SIZE = 8192,
    BULK_STRIDE = 16 * WORD,
};

static uint8_t checksum(const char *bytes, size_t size)
{
    byte_block sums = { 0 };
    size_t i = 0;
    for (; i + sizeof sums <= size; i += sizeof sums)
        sums += block_load(bytes + i);
    unsigned sum = block_sum(sums);
    for (; i < size; i++)
        sum += (uint8_t)bytes[i];
    return (uint8_t)sum;
}

static void begin_frame(struct rsp_decoder *decoder)
{
    buffer_truncate(&decoder->packet, 0);
    decoder->state = RSP_IN_PAYLOAD;
    decoder->too_long = decoder->is_notification = false;
    decoder->checksum_size = 0;
}

static enum rsp_token decode_between_frames(struct rsp_decoder *decoder, char byte)
{
    switch (byte) {
    case '+':
        return RSP_ACK;
    case '-':
        return RSP_NAK;
    case '\003':
        return RSP_INTERRUPT;
    case '$':
        begin_frame(decoder);
        return RSP_NOTHING;
    case '%':
        if (decoder->reads_stub)
            begin_frame(decoder);
        decoder->is_notification = true;
        return RSP_NOTHING;
    default:
        return RSP_NOTHING;
    }
}

static size_t decode_payload(struct rsp_decoder *decoder, const char *bytes, size_t size)
{
    size_t plain = 0;
    while (plain < size && bytes[plain] != '#' && bytes[plain] != '$')
        plain++;
    size_t limit = decoder->reads_stub ? RSP_REPLY_MAX_SIZE : RSP_PACKET_MAX_SIZE;
    if (plain > limit - decoder->packet.size)
        decoder->too_long = true;
    if (!decoder->too_long)
        memcpy(buffer_extend(&decoder->packet, plain), bytes, plain);
    if (plain == size)
        return size;
    if (bytes[plain] == '$')
        begin_frame(decoder);
    else
        decoder->state = RSP_IN_CHECKSUM;
    return plain + 1;
}

/* False if the result would be too long. A '*' that cannot be a run stands for itself. */
static bool expand_runs(struct buffer *packet)
{
    if (!memchr(buffer_text(packet), '*', packet->size))
        return true;
    AUTO_BUFFER struct buffer packed = *packet;
    *packet = (struct buffer){ 0 };
    struct cursor rest = cursor_over(packed.data, packed.size);
    while (!cursor_at_end(&rest) && packet->size <= RSP_REPLY_MAX_SIZE) {
        struct cursor plain = cursor_field(&rest, '*');
        buffer_add(packet, plain.next, cursor_remaining(&plain));
        if (packet->size > 0 && !cursor_at_end(&rest) && (uint8_t)*rest.next > RUN_BIAS) {
            char byte = packet->data[packet->size - 1];
            size_t repeats = (size_t)((uint8_t)cursor_char(&rest) - RUN_BIAS);
            memset(buffer_extend(packet, repeats), byte, repeats);
        } else if (plain.end != rest.end) {
            buffer_add_char(packet, '*');
        }
    }
    return packet->size <= RSP_REPLY_MAX_SIZE;
}

static enum rsp_token decode_checksum(struct rsp_decoder *decoder, char byte)
{
    if (byte == '$') {
        begin_frame(decoder);
        return RSP_NOTHING;
    }
    decoder->checksum[decoder->checksum_size++] = byte;
    if (decoder->checksum_size < sizeof decoder->checksum)
        return RSP_NOTHING;
    decoder->state = RSP_BETWEEN_FRAMES;
    if (decoder->too_long)
        return RSP_TOO_LONG;
    struct cursor digits = cursor_over(decoder->checksum, sizeof decoder->checksum);
    bool matches = cursor_hex(&digits) == checksum(decoder->packet.data, decoder->packet.size);
    if (!matches || !cursor_finish(&digits))
        return RSP_BAD_CHECKSUM;
    if (decoder->reads_stub && !expand_runs(&decoder->packet))
        return RSP_TOO_LONG;
    return decoder->is_notification ? RSP_NOTIFICATION : RSP_PACKET;
}

size_t rsp_decode(struct rsp_decoder *decoder, const char *bytes, size_t size,
                  enum rsp_token *token)
{
    size_t used = 0;
    *token = RSP_NOTHING;
    while (used < size && *token == RSP_NOTHING) {
        if (decoder->state == RSP_BETWEEN_FRAMES)
            *token = decode_between_frames(decoder, bytes[used++]);
        else if (decoder->state == RSP_IN_PAYLOAD)
            used += decode_payload(decoder, bytes + used, size - used);
        else
            *token = decode_checksum(decoder, bytes[used++]);
    }
    return used;
}

void rsp_decoder_free(struct rsp_decoder *decoder)
{
    buffer_free(&decoder->packet);
    *decoder = (struct rsp_decoder){ 0 };
}

static bool word_is_run(const char *bytes, char byte)
{
    return load_le(bytes, WORD) == (uint8_t)byte * UINT64_C(0x0101010101010101);
}

/* Finds the next run in [from, end), or an empty one at `end`. */
static const char *find_run(const char *from, const char *end, size_t stride, const char **run_end)
{
    size_t size = (size_t)(end - from), at = 0;
    while (at + WORD <= size && !word_is_run(from + at, from[at]))
        at += stride;
    if (at + WORD > size)
        return *run_end = end;

    const char *start = from + at;
    char byte = *start;
    const char *stop = start + WORD;
    while (end - stop >= WORD && word_is_run(stop, byte))
        stop += WORD;
    while (stop < end && *stop == byte)
        stop++;
    while (start > from && start[-1] == byte)
        start--;
    *run_end = stop;
    /* After an escape pair gdb would repeat its second byte, and lldb the byte it stands for. */
    return start > from && start[-1] == '}' ? start + 1 : start;
}

static char *write_run(char *out, char byte, size_t length)
{
    while (length > 0) {
        *out++ = byte;
        size_t repeats = MIN(length - 1, (size_t)RUN_MAX_REPEATS);
        if (repeats + RUN_BIAS == '#' || repeats + RUN_BIAS == '$')
            repeats = '"' - RUN_BIAS;
        if (repeats >= RUN_MIN_REPEATS) {
            *out++ = '*';
            *out++ = (char)(repeats + RUN_BIAS);
            length -= repeats;
        }
        length--;
    }
    return out;
}

static void encode_frame(struct buffer *out, char opener, const char *payload, size_t size)
{
    buffer_add_char(out, opener);
    char *body = buffer_extend(out, size);
    char *next = body;
    size_t stride = size < BULK_SIZE ? WORD : BULK_STRIDE;
    for (size_t done = 0; done < size;) {
        const char *run_end;
        const char *run = find_run(payload + done, payload + size, stride, &run_end);
        next = mempcpy(next, payload + done, (size_t)(run - payload) - done);
        if (run < run_end)
            next = write_run(next, *run, (size_t)(run_end - run));
        done = (size_t)(run_end - payload);
    }
    uint8_t sum = checksum(body, (size_t)(next - body));
    buffer_truncate(out, (size_t)(next - out->data));
    buffer_add_char(out, '#');
    reply_add_hex(out, &sum, 1);
}

void rsp_encode_request(struct buffer *out, const char *payload, size_t size)
{
    buffer_add_char(out, '$');
    buffer_add(out, payload, size);
    buffer_printf(out, "#%02x", checksum(payload, size));
}

void rsp_encode_packet(struct buffer *out, const char *payload, size_t size)
{
    encode_frame(out, '$', payload, size);
}

void rsp_encode_notification(struct buffer *out, const char *payload, size_t size)
{
    encode_frame(out, '%', payload, size);
}
