/* The stub's end of a relay. All that is sent keeps its order, and replies come in that order. */
#pragma once

#include "stub/relay/model.h"

/* A request of the relay's own. Any number may be under way, all older than a forwarded one. */
struct inquiry {
    void (*done)(struct relay *relay, const struct inquiry *inquiry, struct cursor reply);
    void *subject;
    uint64_t number, size;

    struct inquiry *prev, *next;
};

/* Takes over the connection, and turns its acknowledgements off. */
void far_open(struct relay *relay, struct connection *connection);
void far_close(struct relay *relay);

void far_forward(struct relay *relay, struct cursor request);
void far_interrupt(struct relay *relay);

/* How many bytes one reply is sure to hold, whatever they are. */
size_t far_read_size(const struct relay *relay);

/* `inquiry.done` may be NULL. */
void far_ask(struct relay *relay, struct inquiry inquiry, const char *format, ...) PRINTF_LIKE(3);

/* The same to open a file for reading. The second is false if the reply is a failure. */
void far_ask_to_open(struct relay *relay, struct inquiry inquiry, const char *path);
bool far_read_handle(struct cursor reply, uint64_t *handle);

/* Sends a request that is sure to succeed, and gets no reply. Only for a stub that briefs. */
void far_tell(struct relay *relay, const char *format, ...) PRINTF_LIKE(2);

/* The same for an Hg, of which only the last before another request matters. */
void far_tell_selection(struct relay *relay, struct cursor request);

/* Reads input as rsp_decode does, and deals with every token but RSP_PACKET and RSP_NOTIFICATION.
 */
size_t far_decode(struct relay *relay, const char *bytes, size_t size, enum rsp_token *token);

/* Gives the packet to the oldest inquiry; false if there is none. */
bool far_finish_inquiry(struct relay *relay, struct cursor packet);
