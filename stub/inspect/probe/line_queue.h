/* Lines on their way to a descriptor. A reader that is slow, or has stopped, must hold up neither
 * a trapped thread nor a detach, so they wait here and the event loop writes them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stub/io/loop.h"

enum {
    LINE_QUEUE_MAX_SIZE = 64 << 20,
};

struct line_queue {
    struct loop_watch watch;
    struct loop *loop;
    struct buffer text;
    size_t written;      /* Of `text`. */
    struct error *error; /* The first; EPIPE once the reader has gone. */
};

void line_queue_open(struct line_queue *queue, struct loop *loop, int fd);

/* Leaves the descriptor open. Accepts a zeroed queue. */
void line_queue_close(struct line_queue *queue);

/* Writes what the descriptor takes at once, and keeps the rest. */
void line_queue_add(struct line_queue *queue, const struct buffer *lines);

static inline size_t line_queue_size(const struct line_queue *queue)
{
    return queue->text.size - queue->written;
}
