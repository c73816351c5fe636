#include "stub/inspect/probe/line_queue.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

static void fail(struct line_queue *queue, int errnum)
{
    queue->error = error_system(errnum, "cannot write the output");
    queue->written = queue->text.size;
    loop_remove_watch(queue->loop, &queue->watch);
}

/* The descriptor is shared, so it cannot be made non-blocking; but a pipe that polls as writable
 * takes PIPE_BUF bytes. Whole lines keep the program's own output from landing inside one. */
static void write_some(struct line_queue *queue)
{
    const char *start = queue->text.data + queue->written;
    size_t size = MIN(line_queue_size(queue), PIPE_BUF);
    const char *last_newline = memrchr(start, '\n', size);
    if (last_newline)
        size = (size_t)(last_newline + 1 - start);
    ssize_t written = write(queue->watch.fd, start, size);
    if (written >= 0)
        queue->written += (size_t)written;
    else if (errno != EAGAIN && errno != EINTR)
        fail(queue, errno);
}

static void drain(struct line_queue *queue)
{
    struct pollfd writable = { .fd = queue->watch.fd, .events = POLLOUT };
    while (line_queue_size(queue) && poll(&writable, 1, 0) > 0)
        write_some(queue);
    if (queue->written >= line_queue_size(queue)) {
        buffer_consume(&queue->text, queue->written);
        queue->written = 0;
    }
    queue->watch.events = line_queue_size(queue) ? POLLOUT : 0;
}

static void on_ready(struct loop_watch *watch, short revents)
{
    struct line_queue *queue = CONTAINER_OF(watch, struct line_queue, watch);
    if (revents & (POLLERR | POLLHUP | POLLNVAL))
        fail(queue, EPIPE);
    else
        drain(queue);
}

void line_queue_open(struct line_queue *queue, struct loop *loop, int fd)
{
    *queue = (struct line_queue){ .watch = { .fd = fd, .ready = on_ready }, .loop = loop };
    loop_add_watch(loop, &queue->watch);
}

void line_queue_close(struct line_queue *queue)
{
    if (queue->loop)
        loop_remove_watch(queue->loop, &queue->watch);
    buffer_free(&queue->text);
    error_free(TAKE(queue->error));
}

void line_queue_add(struct line_queue *queue, const struct buffer *lines)
{
    if (queue->error)
        return;
    bool was_waiting = line_queue_size(queue);
    buffer_add(&queue->text, lines->data, lines->size);
    if (!was_waiting)
        drain(queue);
}
