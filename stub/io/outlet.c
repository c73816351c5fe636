#include "stub/io/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/thread.h"
#include "stub/io/nowait.h"

enum {
    MESSAGE_RESERVE = 1 << 20, /* More room for stderr, which says why the rest was refused. */
    PATIENCE_MS = 750,         /* After outlets_hurry. */
    LAST_WORDS_MS = 250,       /* And then for stderr to say what was lost. */
    TICK_MS = 50,
};

/* Text on its way to one file. It is never freed, since a signal handler reads the list. */
struct queue {
    int fd; /* Its own copy; -1 once it is closed. */
    enum nowait_way way;
    struct stat file;
    unsigned users;
    struct buffer batch; /* Being written. Only the thread changes it, if there is one. */
    size_t written;      /* Of `batch`. */
    struct buffer later; /* What follows the batch. */
    int errnum;          /* Why a write failed. Then it is empty for good. */
    bool has_thread;
    struct queue *next;
};

/* A descriptor that has been written to. */
struct outlet {
    int fd;
    struct queue *queue;
    uint64_t lost_lines, lost_bytes; /* Not yet reported. */
    bool needs_no_warning;           /* Of its failure: it has had one, or is watched. */
    struct outlet *next;
};

/* It guards everything, but is not held during a write that can block. It checks for errors, since
 * a failed allocation calls exit() with the lock held. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct queue *_Atomic queues;
static struct outlet *outlets;
static bool is_started;
static _Atomic uint64_t hurried_ns;

static struct queue *report_on_settled(void);

static size_t backlog(const struct queue *queue)
{
    return queue->errnum ? 0 : queue->batch.size - queue->written + queue->later.size;
}

/* Returns the number of bytes written. They are whole lines, so that the target's own output to the
 * same file does not land inside one. Only the queue's thread `waits` for room. */
static size_t write_lines(struct queue *queue, const char *text, size_t size, bool waits)
{
    const char *newline = size > PIPE_BUF ? memrchr(text, '\n', PIPE_BUF) : NULL;
    if (waits)
        pthread_mutex_unlock(&lock);
    ssize_t written =
        nowait_write(queue->fd, queue->way, text, newline ? (size_t)(newline + 1 - text) : size);
    int errnum = written < 0 ? errno : 0;
    if (waits && errnum == EAGAIN)
        poll(&(struct pollfd){ .fd = queue->fd, .events = POLLOUT }, 1, -1);
    if (waits)
        pthread_mutex_lock(&lock);
    if (errnum != EAGAIN && errnum != EINTR && !queue->errnum)
        queue->errnum = errnum;
    return (size_t)MAX(written, 0);
}

/* All of it if it `waits`; else as much as there is room for. */
static void write_backlog(struct queue *queue, bool waits)
{
    for (size_t written = 1; backlog(queue) && (written || waits); queue->written += written) {
        if (queue->written == queue->batch.size) {
            buffer_free(&queue->batch);
            queue->batch = queue->later;
            queue->later = (struct buffer){ 0 };
            queue->written = 0;
        }
        written = write_lines(queue, queue->batch.data + queue->written,
                              queue->batch.size - queue->written, waits);
    }
}

static void release(struct queue *queue)
{
    AUTO_CLOSE int fd = take_fd(&queue->fd);
    queue->errnum = EBADF;
    buffer_free(&queue->batch);
    buffer_free(&queue->later);
}

static void *run_thread(void *argument)
{
    struct queue *queue = argument;
    pthread_mutex_lock(&lock);
    while (backlog(queue) || queue->users) {
        write_backlog(queue, true);
        report_on_settled();
        pthread_cond_broadcast(&changed);
        while (!backlog(queue) && queue->users)
            pthread_cond_wait(&changed, &lock);
    }
    release(queue);
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* What is written at once stays in order with what the target writes next, as after a dprintf. */
static void enqueue(struct queue *queue, const char *text, size_t size)
{
    size_t done = 0;
    bool is_next = queue->way != NOWAIT_POLLED && !backlog(queue) && !queue->errnum;
    for (size_t written = 1; is_next && written && done < size; done += written)
        written = write_lines(queue, text + done, size - done, false);
    if (done == size || queue->errnum)
        return;
    buffer_add(&queue->later, text + done, size - done);
    queue->has_thread = queue->has_thread || start_detached_thread(run_thread, queue);
    pthread_cond_broadcast(&changed);
    /* Where no thread can be had, as in a container at its limit of tasks, slow beats never. */
    if (!queue->has_thread)
        write_backlog(queue, false);
}

static void wait_a_tick(struct queue *queue)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + TICK_MS * NS_PER_MS;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
    if (!queue->has_thread)
        write_backlog(queue, false);
    if (backlog(queue))
        pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &end);
}

static struct queue *queue_for(int fd)
{
    struct stat file = { 0 };
    fstat(fd, &file);
    struct queue *queue;
    LL_FOREACH(queues, queue) {
        if (queue->users && queue->file.st_dev == file.st_dev && queue->file.st_ino == file.st_ino)
            return queue;
    }
    queue = NEW(struct queue);
    *queue = (struct queue){ fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), .file = file };
    queue->errnum = queue->fd < 0 ? errno : 0;
    queue->way = nowait_prepare(queue->fd);
    LL_PREPEND(queues, queue);
    return queue;
}

static struct outlet *outlet_of(int fd)
{
    struct outlet *outlet;
    LL_SEARCH_SCALAR(outlets, outlet, fd, fd);
    if (!outlet) {
        outlet = NEW(struct outlet);
        *outlet = (struct outlet){ fd, .queue = queue_for(fd) };
        outlet->queue->users++;
        LL_APPEND(outlets, outlet);
    }
    return outlet;
}

static void warn(const struct outlet *outlet, const char *cause)
{
    const char *name = outlet->fd == STDOUT_FILENO   ? "stdout"
                       : outlet->fd == STDERR_FILENO ? "stderr"
                                                     : "the output file";
    AUTO_FREE char *line = xasprintf(LOG_WARNING_PREFIX "cannot write to %s: %s\n", name, cause);
    enqueue(outlet_of(STDERR_FILENO)->queue, line, strlen(line));
}

static void count_loss(struct outlet *outlet, const char *text, size_t size)
{
    outlet->lost_bytes += size;
    for (size_t i = 0; i < size; i++)
        outlet->lost_lines += text[i] == '\n';
}

static void report_loss(struct outlet *outlet)
{
    if (!outlet->lost_bytes)
        return;
    AUTO_FREE char *cause =
        xasprintf("its reader is too slow; dropped %" PRIu64 " line%s (%" PRIu64 " bytes)",
                  outlet->lost_lines, outlet->lost_lines == 1 ? "" : "s", outlet->lost_bytes);
    outlet->lost_lines = outlet->lost_bytes = 0;
    warn(outlet, cause);
}

/* A reader that has seen enough, such as head(1), is worth no warning. */
static bool report_failure(struct outlet *outlet)
{
    int errnum = outlet->queue->errnum;
    if (errnum && errnum != EPIPE && !outlet->needs_no_warning) {
        outlet->needs_no_warning = true;
        warn(outlet, strerror(errnum));
    }
    return errnum;
}

/* Reports on the outlets that have nothing left to write, and returns a queue that has. */
static struct queue *report_on_settled(void)
{
    struct outlet *outlet;
    LL_FOREACH(outlets, outlet) {
        if (!backlog(outlet->queue)) {
            report_loss(outlet);
            report_failure(outlet);
        }
    }
    struct queue *queue = queues;
    while (queue && !backlog(queue))
        queue = queue->next;
    return queue;
}

/* After a loss, half the room must be free again, so that gaps are few. */
static bool has_room(const struct outlet *outlet, size_t size)
{
    size_t room = OUTLET_MAX_SIZE + (outlet->fd == STDERR_FILENO ? MESSAGE_RESERVE : 0);
    return backlog(outlet->queue) + size <= (outlet->lost_bytes ? room / 2 : room);
}

enum outlet_result outlet_write(int fd, const char *text, size_t size)
{
    if (!is_started)
        return error_discard(outlet_write_and_wait(fd, text, size)) ? OUTLET_BROKEN : OUTLET_TAKEN;
    pthread_mutex_lock(&lock);
    struct outlet *outlet = outlet_of(fd);
    enum outlet_result result = has_room(outlet, size) ? OUTLET_TAKEN : OUTLET_FULL;
    if (result == OUTLET_TAKEN) {
        report_loss(outlet);
        enqueue(outlet->queue, text, size);
    } else {
        count_loss(outlet, text, size);
    }
    if (report_failure(outlet))
        result = OUTLET_BROKEN;
    pthread_mutex_unlock(&lock);
    return result;
}

struct error *outlet_write_and_wait(int fd, const char *text, size_t size)
{
    pthread_mutex_lock(&lock);
    while (is_started && backlog(outlet_of(fd)->queue))
        wait_a_tick(outlet_of(fd)->queue);
    pthread_mutex_unlock(&lock);
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, text + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return error_system(errno, "cannot write the output");
    }
    return NULL;
}

struct error *outlet_error(int fd)
{
    pthread_mutex_lock(&lock);
    const struct outlet *outlet;
    LL_SEARCH_SCALAR(outlets, outlet, fd, fd);
    int errnum = outlet ? outlet->queue->errnum : 0;
    pthread_mutex_unlock(&lock);
    return errnum ? error_system(errnum, "cannot write the output") : NULL;
}

/* What waits is still written. */
static int close_outlet(int fd)
{
    pthread_mutex_lock(&lock);
    AUTO_FREE struct outlet *outlet = outlet_of(fd);
    report_loss(outlet);
    LL_DELETE(outlets, outlet);
    if (--outlet->queue->users == 0 && !outlet->queue->has_thread)
        release(outlet->queue);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return close(fd);
}

static void on_hangup(struct loop_watch *hangup, short revents UNUSED)
{
    struct outlet_watch *watch = CONTAINER_OF(hangup, struct outlet_watch, hangup);
    pthread_mutex_lock(&lock);
    struct queue *queue = outlet_of(hangup->fd)->queue;
    queue->errnum = queue->errnum ?: EPIPE;
    pthread_mutex_unlock(&lock);
    outlet_unwatch(watch);
    watch->reader_gone(watch);
}

void outlet_watch(struct loop *loop, struct outlet_watch *watch, int fd)
{
    pthread_mutex_lock(&lock);
    outlet_of(fd)->needs_no_warning = true;
    pthread_mutex_unlock(&lock);
    watch->loop = loop;
    watch->hangup = (struct loop_watch){ .fd = fd, .ready = on_hangup };
    loop_add_watch(loop, &watch->hangup);
}

void outlet_unwatch(struct outlet_watch *watch)
{
    if (watch->loop)
        loop_remove_watch(watch->loop, &watch->hangup);
}

static void give_up_all_but_stderr(void)
{
    const struct queue *messages = outlet_of(STDERR_FILENO)->queue;
    struct outlet *outlet;
    LL_FOREACH(outlets, outlet) {
        struct queue *queue = outlet->queue;
        if (queue == messages || !backlog(queue))
            continue;
        count_loss(outlet, buffer_text(&queue->batch) + queue->written,
                   queue->batch.size - queue->written);
        count_loss(outlet, queue->later.data, queue->later.size);
        queue->errnum = EPIPE;
    }
}

/* NULL if there is no more to wait for. */
static struct queue *queue_to_wait_for(void)
{
    static uint64_t deadline_ns;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (hurried_ns && !deadline_ns)
        deadline_ns = MAX(hurried_ns + PATIENCE_MS * NS_PER_MS, now + LAST_WORDS_MS * NS_PER_MS);
    if (!deadline_ns || now < deadline_ns)
        return report_on_settled();
    give_up_all_but_stderr();
    struct queue *queue = report_on_settled();
    return now < deadline_ns + LAST_WORDS_MS * NS_PER_MS ? queue : NULL;
}

bool outlets_drain(bool waits)
{
    if (pthread_mutex_lock(&lock) != 0)
        return true;
    struct queue *queue;
    while ((queue = queue_to_wait_for()) && waits)
        wait_a_tick(queue);
    pthread_mutex_unlock(&lock);
    return !queue;
}

void outlets_hurry(void)
{
    if (!hurried_ns)
        hurried_ns = clock_ns(CLOCK_MONOTONIC);
}

void outlets_disconnect(int null)
{
    for (const struct queue *queue = queues; queue; queue = queue->next)
        dup3(null, queue->fd, O_CLOEXEC);
}

static void write_log(int fd, const char *text, size_t size)
{
    outlet_write(fd, text, size);
}

static void drain_at_exit(void)
{
    outlets_drain(true);
}

void outlets_start(void)
{
    is_started = true;
    log_set_writer(write_log, close_outlet);
    atexit(drain_at_exit);
}
