#include "stub/io/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"

#define DRAIN_TIME_NS NS_PER_S

/* O_NONBLOCK belongs to an open file, which the shell or ssh that gave us stdio may share. So each
 * kind of descriptor has its own way not to block. */
enum output_kind {
    OUTPUT_SOCKET,   /* MSG_DONTWAIT */
    OUTPUT_PRIVATE,  /* Has O_NONBLOCK, for which a pipe is opened anew. */
    OUTPUT_BLOCKING, /* Small writes, each after a poll. */
};

struct connection {
    struct loop *loop;
    struct loop_watch reader, writer;
    struct loop_timer later;
    enum output_kind output_kind;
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

static bool wait_until_writable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, timeout_ms) > 0;
}

static ssize_t write_some(const struct connection *connection)
{
    int fd = connection->writer.fd;
    const char *bytes = connection->output.data + connection->sent;
    size_t size = queued(connection);
    if (connection->output_kind == OUTPUT_SOCKET)
        return send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (connection->output_kind == OUTPUT_PRIVATE)
        return write(fd, bytes, size);
    if (wait_until_writable(fd, 0))
        return write(fd, bytes, MIN(size, (size_t)PIPE_BUF));
    errno = EAGAIN;
    return -1;
}

static void note_failure(struct connection *connection, int errnum)
{
    if (errnum != EAGAIN && errnum != EINTR && !connection->loss)
        connection->loss = strerror(errnum);
}

static void write_queue(struct connection *connection)
{
    while (queued(connection) > 0 && !connection->loss) {
        ssize_t written = write_some(connection);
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

static void prepare_output(struct connection *connection, int fd)
{
    struct stat status = { 0 };
    fstat(fd, &status);
    connection->writer = (struct loop_watch){ .fd = fd, .ready = on_writable };
    connection->output_kind = S_ISSOCK(status.st_mode) ? OUTPUT_SOCKET : OUTPUT_BLOCKING;
    if (fcntl(fd, F_GETFL) & O_NONBLOCK && !S_ISSOCK(status.st_mode))
        connection->output_kind = OUTPUT_PRIVATE;
    if (connection->output_kind != OUTPUT_BLOCKING || !S_ISFIFO(status.st_mode))
        return;

    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    AUTO_CLOSE int reopened = open(link, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (reopened >= 0 && dup3(reopened, fd, O_CLOEXEC) >= 0)
        connection->output_kind = OUTPUT_PRIVATE;
}

struct connection *connection_new(struct loop *loop, int input, int output)
{
    struct connection *connection = NEW(struct connection);
    connection->loop = loop;
    connection->reader = (struct loop_watch){ .fd = input, .ready = on_readable };
    connection->later.expired = on_later;
    prepare_output(connection, output);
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
        wait_until_writable(connection->writer.fd, (int)((deadline - now) / NS_PER_MS) + 1);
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
    if (connection->output_kind == OUTPUT_SOCKET) {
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
