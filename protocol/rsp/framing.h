/* The remote protocol's frames: $PAYLOAD#CHECKSUM, and the single bytes that go between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/clock.h"

/* How often a client is sent a byte that means nothing, so that it goes on waiting for a reply. */
#define KEEP_WAITING_NS (400 * NS_PER_MS)

enum {
    /* The longest payload that is accepted, advertised as PacketSize. */
    RSP_PACKET_MAX_SIZE = 256 * 1024,

    /* The longest that is accepted from a stub, before and after its runs are expanded. */
    RSP_REPLY_MAX_SIZE = 64 * 1024 * 1024,
};

enum rsp_token {
    RSP_NOTHING, /* More input is needed. */
    RSP_PACKET,
    RSP_NOTIFICATION, /* Only from a stub. */
    RSP_ACK,
    RSP_NAK,
    RSP_INTERRUPT,
    RSP_BAD_CHECKSUM,
    RSP_TOO_LONG, /* A packet past the limit has ended; its payload was dropped. */
};

/* A zeroed decoder is ready for use. */
struct rsp_decoder {
    struct buffer packet; /* After RSP_PACKET, the payload, still escaped, until the next call. */
    bool reads_stub;      /* For its owner to set: there are notifications, and runs to expand. */

    enum {
        RSP_BETWEEN_FRAMES,
        RSP_IN_PAYLOAD,
        RSP_IN_CHECKSUM
    } state;
    bool too_long, is_notification;
    char checksum[2];
    uint8_t checksum_size;
};

/* Reads input up to the end of the next token, and returns the number of bytes used. Noise between
 * frames is skipped, and a '$' in a payload abandons that frame for a new one. */
size_t rsp_decode(struct rsp_decoder *decoder, const char *bytes, size_t size,
                  enum rsp_token *token);

void rsp_decoder_free(struct rsp_decoder *decoder);

/* Appends one frame for a stub, which would not expand runs. */
void rsp_encode_request(struct buffer *out, const char *payload, size_t size);

/* Each appends one frame, run-length encoded. Any part of the payload that may hold one of the
 * bytes $ # } * must have come from reply_add_binary. */
void rsp_encode_packet(struct buffer *out, const char *payload, size_t size);
void rsp_encode_notification(struct buffer *out, const char *payload, size_t size);
