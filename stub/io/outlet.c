#include "stub/io/outlet.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "stub/io/write_queue.h"

enum {
    MESSAGE_RESERVE = 1 << 20, /* More room for stderr, which says why the rest was refused. */
    PATIENCE_MS = 750,         /* After outlets_hurry. */
    LAST_WORDS_MS = 250,       /* And then for stderr to say what was lost. */
    TICK_MS = 50,
};

/* A descriptor that has been written to. */
struct outlet {
    int fd;
    dev_t device;
    ino_t inode;
    struct write_queue *queue;       /* Shared by the outlets of one file. */
    uint64_t lost_lines, lost_bytes; /* Not yet reported. */
    bool needs_no_warning;           /* Of its failure: it has had one, or is watched. */
    struct outlet *next;
};

/* It checks for errors, since a failed allocation calls exit() with the lock held. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct outlet *outlets;
static bool is_started;
static _Atomic uint64_t hurried_ns;

static void on_settled(void);

static struct outlet *find_outlet(int fd)
{
    struct outlet *outlet;
    LL_SEARCH_SCALAR(outlets, outlet, fd, fd);
    return outlet;
}

static struct outlet *outlet_of(int fd)
{
    struct outlet *outlet = find_outlet(fd);
    if (outlet)
        return outlet;
    struct stat file = { 0 };
    fstat(fd, &file);
    const struct outlet *twin = outlets;
    while (twin && (twin->device != file.st_dev || twin->inode != file.st_ino))
        twin = twin->next;
    outlet = NEW(struct outlet);
    *outlet = (struct outlet){ fd, file.st_dev, file.st_ino,
                               .queue = twin ? twin->queue : write_queue_new(fd, on_settled) };
    LL_APPEND(outlets, outlet);
    return outlet;
}

static void warn(const struct outlet *outlet, const char *cause)
{
    const char *name = outlet->fd == STDOUT_FILENO   ? "stdout"
                       : outlet->fd == STDERR_FILENO ? "stderr"
                                                     : "the output file";
    AUTO_FREE char *line = xasprintf(LOG_WARNING_PREFIX "cannot write to %s: %s\n", name, cause);
    write_queue_add(outlet_of(STDERR_FILENO)->queue, line, strlen(line));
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
    int errnum = write_queue_errnum(outlet->queue);
    if (errnum && errnum != EPIPE && !outlet->needs_no_warning) {
        outlet->needs_no_warning = true;
        warn(outlet, strerror(errnum));
    }
    return errnum;
}

/* Reports on the outlets that have nothing left to write, and returns a queue that has. */
static struct write_queue *report_on_settled(void)
{
    struct outlet *outlet;
    LL_FOREACH(outlets, outlet) {
        if (!write_queue_size(outlet->queue)) {
            report_loss(outlet);
            report_failure(outlet);
        }
    }
    LL_FOREACH(outlets, outlet) {
        if (write_queue_size(outlet->queue) || outlet->lost_bytes)
            return outlet->queue;
    }
    return NULL;
}

static void on_settled(void)
{
    pthread_mutex_lock(&lock);
    report_on_settled();
    pthread_mutex_unlock(&lock);
}

/* After a loss, half the room must be free again, so that gaps are few. */
static bool has_room(const struct outlet *outlet, size_t size)
{
    size_t room = OUTLET_MAX_SIZE + (outlet->fd == STDERR_FILENO ? MESSAGE_RESERVE : 0);
    return write_queue_size(outlet->queue) + size <= (outlet->lost_bytes ? room / 2 : room);
}

/* Returns the errno of a failure, or 0. */
static int write_plainly(int fd, const char *text, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, text + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

enum outlet_result outlet_write(int fd, const char *text, size_t size)
{
    if (!is_started)
        return write_plainly(fd, text, size) ? OUTLET_BROKEN : OUTLET_TAKEN;
    pthread_mutex_lock(&lock);
    struct outlet *outlet = outlet_of(fd);
    enum outlet_result result = has_room(outlet, size) ? OUTLET_TAKEN : OUTLET_FULL;
    if (result == OUTLET_TAKEN) {
        report_loss(outlet);
        write_queue_add(outlet->queue, text, size);
    } else {
        count_loss(outlet, text, size);
    }
    if (report_failure(outlet))
        result = OUTLET_BROKEN;
    pthread_mutex_unlock(&lock);
    return result;
}

static struct write_queue *queue_of(int fd)
{
    pthread_mutex_lock(&lock);
    struct write_queue *queue = outlet_of(fd)->queue;
    pthread_mutex_unlock(&lock);
    return queue;
}

static struct error *write_error(int errnum)
{
    return errnum ? error_system(errnum, "cannot write the output") : NULL;
}

struct error *outlet_write_and_wait(int fd, const char *text, size_t size)
{
    while (is_started && size && write_queue_size(queue_of(fd)))
        write_queue_wait(queue_of(fd), TICK_MS);
    return write_error(write_plainly(fd, text, size));
}

struct error *outlet_error(int fd)
{
    pthread_mutex_lock(&lock);
    const struct outlet *outlet = find_outlet(fd);
    int errnum = outlet ? write_queue_errnum(outlet->queue) : 0;
    pthread_mutex_unlock(&lock);
    return write_error(errnum);
}

void outlet_close(int fd)
{
    pthread_mutex_lock(&lock);
    AUTO_FREE struct outlet *outlet = find_outlet(fd);
    if (outlet) {
        report_loss(outlet);
        LL_DELETE(outlets, outlet);
        const struct outlet *twin;
        LL_SEARCH_SCALAR(outlets, twin, queue, outlet->queue);
        if (!twin)
            write_queue_close(outlet->queue);
    }
    pthread_mutex_unlock(&lock);
    close(fd);
}

static void on_hangup(struct loop_watch *hangup, short revents UNUSED)
{
    struct outlet_watch *watch = CONTAINER_OF(hangup, struct outlet_watch, hangup);
    write_queue_abandon(queue_of(hangup->fd), NULL);
    outlet_unwatch(watch);
    if (watch->reader_gone)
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
    const struct write_queue *messages = outlet_of(STDERR_FILENO)->queue;
    struct outlet *outlet;
    LL_FOREACH(outlets, outlet) {
        AUTO_BUFFER struct buffer unwritten = { 0 };
        if (outlet->queue != messages)
            write_queue_abandon(outlet->queue, &unwritten);
        count_loss(outlet, unwritten.data, unwritten.size);
    }
}

/* NULL if there is no more to wait for. */
static struct write_queue *queue_to_wait_for(void)
{
    static uint64_t deadline_ns;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (hurried_ns && !deadline_ns)
        deadline_ns = MAX(hurried_ns + PATIENCE_MS * NS_PER_MS, now + LAST_WORDS_MS * NS_PER_MS);
    if (!deadline_ns || now < deadline_ns)
        return report_on_settled();
    give_up_all_but_stderr();
    struct write_queue *queue = report_on_settled();
    return now < deadline_ns + LAST_WORDS_MS * NS_PER_MS ? queue : NULL;
}

bool outlets_drain(uint64_t duration_ns)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    while (pthread_mutex_lock(&lock) == 0) {
        struct write_queue *queue = queue_to_wait_for();
        pthread_mutex_unlock(&lock);
        if (!queue)
            break;
        if (clock_ns(CLOCK_MONOTONIC) - start_ns >= duration_ns)
            return false;
        write_queue_wait(queue, TICK_MS);
    }
    return true;
}

void outlets_hurry(void)
{
    if (!hurried_ns)
        hurried_ns = clock_ns(CLOCK_MONOTONIC);
}

void outlets_disconnect(int null)
{
    write_queues_disconnect(null);
}

static void write_log(int fd, const char *text, size_t size)
{
    outlet_write(fd, text, size);
}

static void drain_at_exit(void)
{
    outlets_drain(UINT64_MAX);
}

void outlets_start(void)
{
    is_started = true;
    log_set_writer(write_log, outlet_close);
    atexit(drain_at_exit);
}
