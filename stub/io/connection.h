/* A client's byte stream, served from the event loop without ever blocking it.
 *
 * Output that the client is slow to take is queued. While that queue is long, no input is handed
 * over, so requests cannot pile up replies; a client that lets even unrequested output pile up is
 * dropped. The process must ignore or block SIGPIPE. */
#pragma once

#include "base/buffer.h"
#include "stub/io/loop.h"

struct connection;

/* Both are called from the loop only, never from inside a connection_ function. */
struct connection_handler {
    /* Takes input, up to the end of one request, and returns the number of bytes used. It is
     * called again with the rest. After 0, it is called when more arrives or after
     * connection_resume; no more than CONNECTION_INPUT_SIZE bytes are kept for it meanwhile.
     * What it has added to the output is sent, in one write, when it returns. */
    size_t (*receive)(void *owner, const char *bytes, size_t size);

    /* The client has closed, reset, gone silent or stopped reading. Call connection_close. */
    void (*lost)(void *owner, const char *reason);
};

enum {
    CONNECTION_INPUT_SIZE = 64 * 1024,
    CONNECTION_CONGESTED_SIZE = 1024 * 1024,
    CONNECTION_OUTPUT_MAX_SIZE = 64 * 1024 * 1024,
};

/* Takes over the descriptors, which may be the same one, and leaves their flags alone. */
struct connection *connection_new(struct loop *loop, int input, int output);

/* Starts reading, or changes who reads; NULL stops. `handler` must outlive the connection. */
void connection_set_handler(struct connection *connection, const struct connection_handler *handler,
                            void *owner);

/* Offers the input that `receive` left unused again, before the loop next sleeps. */
void connection_resume(struct connection *connection);

/* The output queue. Only append to it; outside `receive`, call connection_flush afterwards. */
struct buffer *connection_output(struct connection *connection);

/* Writes what can be written now, and the rest as the client takes it. */
void connection_flush(struct connection *connection);

/* Whether output that can wait, or can be left out, should. */
bool connection_is_congested(const struct connection *connection);

/* Waits for the queue to empty, for a second at most. It blocks: use it only before exiting. */
void connection_drain(struct connection *connection);

/* Writes what can be written now, and frees the connection. Safe in a handler. Accepts NULL. */
void connection_close(struct connection *connection);
