#include "stub/io/write_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/signals.h"
#include "stub/io/nowait.h"

struct write_queue {
    int fd; /* -1 once it is closed. */
    enum nowait_way way;
    void (*settled)(void);
    struct write_queue *next;

    pthread_mutex_t lock; /* Guards the rest. The thread does not hold it while it writes. */
    pthread_cond_t changed;
    struct buffer batch; /* Being written. Only the thread changes it, if there is one. */
    size_t written;      /* Of `batch`. */
    struct buffer later; /* What follows the batch. */
    int errnum;
    bool has_thread, is_closing;
};

static struct write_queue *_Atomic all_queues;

struct write_queue *write_queue_new(int fd, void (*settled)(void))
{
    struct write_queue *queue = NEW(struct write_queue);
    queue->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    queue->errnum = queue->fd < 0 ? errno : 0;
    queue->way = nowait_prepare(queue->fd);
    queue->settled = settled;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    while (!atomic_compare_exchange_weak(&all_queues, &queue->next, queue))
        continue;
    return queue;
}

static size_t backlog(const struct write_queue *queue)
{
    return queue->errnum ? 0 : queue->batch.size - queue->written + queue->later.size;
}

static void note_failure(struct write_queue *queue, int errnum)
{
    if (errnum != EAGAIN && errnum != EINTR && !queue->errnum)
        queue->errnum = errnum;
}

/* Whole lines, so that the target's own output to the same file does not land inside one. */
static ssize_t write_lines(const struct write_queue *queue, const char *text, size_t size)
{
    const char *newline = size > PIPE_BUF ? memrchr(text, '\n', PIPE_BUF) : NULL;
    return nowait_write(queue->fd, queue->way, text, newline ? (size_t)(newline + 1 - text) : size);
}

/* Writes some of the backlog, or else waits up to `timeout_ms` for room and returns false. */
static bool write_backlog(struct write_queue *queue, int timeout_ms)
{
    if (queue->written == queue->batch.size) {
        buffer_free(&queue->batch);
        queue->batch = queue->later;
        queue->later = (struct buffer){ 0 };
        queue->written = 0;
    }
    const char *text = queue->batch.data + queue->written;
    size_t size = queue->batch.size - queue->written;
    bool is_thread = queue->has_thread;
    if (is_thread)
        pthread_mutex_unlock(&queue->lock);
    ssize_t written = write_lines(queue, text, size);
    int errnum = errno;
    if (written < 0 && errnum == EAGAIN)
        poll(&(struct pollfd){ .fd = queue->fd, .events = POLLOUT }, 1, timeout_ms);
    if (is_thread)
        pthread_mutex_lock(&queue->lock);
    if (written < 0)
        note_failure(queue, errnum);
    else
        queue->written += (size_t)written;
    return written >= 0;
}

static void release(struct write_queue *queue)
{
    AUTO_CLOSE int fd = take_fd(&queue->fd);
    buffer_free(&queue->batch);
    buffer_free(&queue->later);
    queue->written = 0;
}

static void *run_thread(void *argument)
{
    struct write_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (backlog(queue) || !queue->is_closing) {
        if (!backlog(queue)) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        while (backlog(queue))
            write_backlog(queue, -1);
        pthread_mutex_unlock(&queue->lock);
        pthread_cond_broadcast(&queue->changed);
        queue->settled();
        pthread_mutex_lock(&queue->lock);
    }
    release(queue);
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

void write_queue_close(struct write_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    if (!queue->has_thread)
        release(queue);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}

/* This keeps the text in order with what the target writes next, as after a dprintf. */
static size_t write_at_once(struct write_queue *queue, const char *text, size_t size)
{
    size_t done = 0;
    while (done < size && queue->way != NOWAIT_POLLED && !backlog(queue) && !queue->errnum) {
        ssize_t written = write_lines(queue, text + done, size - done);
        if (written < 0) {
            note_failure(queue, errno);
            break;
        }
        done += (size_t)written;
    }
    return done;
}

void write_queue_add(struct write_queue *queue, const char *text, size_t size)
{
    pthread_mutex_lock(&queue->lock);
    size_t done = write_at_once(queue, text, size);
    if (done < size && !queue->errnum) {
        buffer_add(&queue->later, text + done, size - done);
        queue->has_thread = queue->has_thread || start_detached_thread(run_thread, queue);
    }
    /* Where no thread can be had, as in a container at its limit of tasks, slow beats never. */
    while (!queue->has_thread && backlog(queue) && write_backlog(queue, 0))
        continue;
    pthread_mutex_unlock(&queue->lock);
    if (done < size)
        pthread_cond_broadcast(&queue->changed);
}

size_t write_queue_size(struct write_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t size = backlog(queue);
    pthread_mutex_unlock(&queue->lock);
    return size;
}

void write_queue_wait(struct write_queue *queue, int timeout_ms)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)timeout_ms * NS_PER_MS;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
    pthread_mutex_lock(&queue->lock);
    if (backlog(queue) && queue->has_thread)
        pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &end);
    else if (backlog(queue))
        write_backlog(queue, timeout_ms);
    pthread_mutex_unlock(&queue->lock);
}

int write_queue_errnum(struct write_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    int errnum = queue->errnum;
    pthread_mutex_unlock(&queue->lock);
    return errnum;
}

void write_queue_abandon(struct write_queue *queue, struct buffer *unwritten)
{
    pthread_mutex_lock(&queue->lock);
    if (unwritten && backlog(queue)) {
        buffer_add(unwritten, buffer_text(&queue->batch) + queue->written,
                   queue->batch.size - queue->written);
        buffer_add(unwritten, queue->later.data, queue->later.size);
    }
    note_failure(queue, EPIPE);
    pthread_mutex_unlock(&queue->lock);
}

void write_queues_disconnect(int null)
{
    for (const struct write_queue *queue = all_queues; queue; queue = queue->next)
        dup3(null, queue->fd, O_CLOEXEC);
}
