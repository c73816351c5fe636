#include "stub/io/connection.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/io/nowait.h"

#define DRAIN_TIME_NS NS_PER_S

struct connection {
    struct loop *loop;
    struct loop_watch reader, writer;
    struct loop_timer later;
    enum nowait_way output_way;
    const struct connection_handler *handler;
    void *owner;

    struct buffer output;
    size_t sent; /* Of `output`. */

    const char *loss; /* Why the client is gone, once that is known. */
    bool input_ended;
    bool loss_reported;
    bool in_handler;
    bool closed; /* By a handler; freed when that returns. */

    size_t input_size;
    char input[CONNECTION_INPUT_SIZE];
};

static size_t queued(const struct connection *connection)
{
    return connection->output.size - connection->sent;
}

bool connection_is_congested(const struct connection *connection)
{
    return queued(connection) >= CONNECTION_CONGESTED_SIZE;
}

static void note_failure(struct connection *connection, int errnum)
{
    if (errnum != EAGAIN && errnum != EINTR && !connection->loss)
        connection->loss = strerror(errnum);
}

static void write_queue(struct connection *connection)
{
    while (queued(connection) > 0 && !connection->loss) {
        ssize_t written =
            nowait_write(connection->writer.fd, connection->output_way,
                         connection->output.data + connection->sent, queued(connection));
        if (written < 0) {
            note_failure(connection, errno);
            break;
        }
        connection->sent += (size_t)written;
    }
    if (queued(connection) > CONNECTION_OUTPUT_MAX_SIZE && !connection->loss)
        connection->loss = "the client has stopped reading";

    if (connection->loss || (!queued(connection) && connection->sent > CONNECTION_CONGESTED_SIZE)) {
        buffer_free(&connection->output);
        connection->sent = 0;
    } else if (connection->sent >= queued(connection)) {
        buffer_consume(&connection->output, connection->sent);
        connection->sent = 0;
    }
}

/* A descriptor is taken out of the loop when it has no events, as poll reports hang-ups anyway. */
static void watch_for(struct loop *loop, struct loop_watch *watch, short events)
{
    if (events && !watch->events)
        loop_add_watch(loop, watch);
    else if (!events)
        loop_remove_watch(loop, watch);
    watch->events = events;
}

static void update_watches(struct connection *connection)
{
    bool reading = connection->handler && !connection->input_ended && !connection->loss;
    bool has_room = connection->input_size < sizeof connection->input;
    short input_events = has_room ? POLLIN : POLLRDHUP;
    watch_for(connection->loop, &connection->reader, reading ? input_events : 0);
    watch_for(connection->loop, &connection->writer, queued(connection) > 0 ? POLLOUT : 0);
}

static void offer_input(struct connection *connection)
{
    size_t used = 0;
    while (used < connection->input_size && connection->handler && !connection->closed &&
           !connection->loss && !connection_is_congested(connection)) {
        size_t taken = connection->handler->receive(connection->owner, connection->input + used,
                                                    connection->input_size - used);
        if (connection->closed)
            return;
        write_queue(connection);
        if (taken == 0)
            break;
        used += taken;
    }
    connection->input_size -= used;
    memmove(connection->input, connection->input + used, connection->input_size);
}

static void report_loss(struct connection *connection)
{
    const char *reason = connection->loss;
    if (!reason && connection->input_ended)
        reason = "the client has closed the connection";
    if (!reason || !connection->handler || connection->loss_reported || connection->closed)
        return;
    connection->loss_reported = true;
    connection->handler->lost(connection->owner, reason);
}

/* The one place that calls the handler. */
static void advance(struct connection *connection)
{
    connection->in_handler = true;
    if (!connection->loss_reported)
        offer_input(connection);
    report_loss(connection);
    connection->in_handler = false;
    if (connection->closed)
        free(connection);
    else
        update_watches(connection);
}

static void on_readable(struct loop_watch *watch, short revents UNUSED)
{
    struct connection *connection = CONTAINER_OF(watch, struct connection, reader);
    size_t room = sizeof connection->input - connection->input_size;
    ssize_t size = room ? read(watch->fd, connection->input + connection->input_size, room) : 0;
    if (size > 0)
        connection->input_size += (size_t)size;
    else if (size == 0)
        connection->input_ended = true;
    else
        note_failure(connection, errno);
    advance(connection);
}

static void on_writable(struct loop_watch *watch, short revents UNUSED)
{
    struct connection *connection = CONTAINER_OF(watch, struct connection, writer);
    write_queue(connection);
    advance(connection);
}

static void on_later(struct loop_timer *timer)
{
    advance(CONTAINER_OF(timer, struct connection, later));
}

struct connection *connection_new(struct loop *loop, int input, int output)
{
    struct connection *connection = NEW(struct connection);
    connection->loop = loop;
    connection->reader = (struct loop_watch){ .fd = input, .ready = on_readable };
    connection->later.expired = on_later;
    connection->writer = (struct loop_watch){ .fd = output, .ready = on_writable };
    connection->output_way = nowait_prepare(output);
    return connection;
}

void connection_set_handler(struct connection *connection, const struct connection_handler *handler,
                            void *owner)
{
    connection->handler = handler;
    connection->owner = owner;
    connection_resume(connection);
}

void connection_resume(struct connection *connection)
{
    loop_start_timer(connection->loop, &connection->later, 0);
}

struct buffer *connection_output(struct connection *connection)
{
    return &connection->output;
}

void connection_flush(struct connection *connection)
{
    bool was_congested = connection_is_congested(connection);
    write_queue(connection);
    update_watches(connection);
    if (connection->loss || (was_congested && !connection_is_congested(connection)))
        connection_resume(connection);
}

void connection_drain(struct connection *connection)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + DRAIN_TIME_NS;
    uint64_t now;
    while (queued(connection) > 0 && (now = clock_ns(CLOCK_MONOTONIC)) < deadline) {
        struct pollfd writable = { .fd = connection->writer.fd, .events = POLLOUT };
        poll(&writable, 1, (int)((deadline - now) / NS_PER_MS) + 1);
        connection_flush(connection);
    }
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    write_queue(connection);
    loop_remove_watch(connection->loop, &connection->reader);
    loop_remove_watch(connection->loop, &connection->writer);
    loop_stop_timer(connection->loop, &connection->later);
    if (connection->output_way == NOWAIT_SOCKET) {
        /* Closing with input unread, such as a last ack, would reset what is still on its way. */
        char unread[256];
        recv(connection->writer.fd, unread, sizeof unread, MSG_DONTWAIT);
    }
    close(connection->reader.fd);
    if (connection->writer.fd != connection->reader.fd)
        close(connection->writer.fd);
    buffer_free(&connection->output);
    connection->closed = true;
    if (!connection->in_handler)
        free(connection);
}
