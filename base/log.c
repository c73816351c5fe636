#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

static struct {
    bool enabled[LOG_TOPIC_COUNT];
    bool timestamps;
    int fd;
} debug = { .fd = STDERR_FILENO };

static void write_plainly(int fd, const char *text, size_t size)
{
    dprintf(fd, "%.*s", (int)size, text);
}

static void (*write_text)(int fd, const char *text, size_t size) = write_plainly;
static int (*close_file)(int fd) = close;

void log_set_writer(void (*writer)(int fd, const char *text, size_t size), int (*closer)(int fd))
{
    write_text = writer;
    close_file = closer;
}

static void write_line(int fd, const char *prefix, const char *format, va_list arguments)
{
    int saved_errno = errno;
    AUTO_BUFFER struct buffer line = { 0 };
    buffer_add_text(&line, prefix);
    text_add_line(&line, format, arguments);
    write_text(fd, line.data, line.size);
    errno = saved_errno;
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(STDERR_FILENO, "", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(STDERR_FILENO, LOG_WARNING_PREFIX, format, arguments);
    va_end(arguments);
}

void log_error(struct error *error)
{
    log_line("dwstub: %s", error->message);
    error_free(error);
}

void log_debug(enum log_topic topic, const char *format, ...)
{
    static const char *const names[] = { "threads", "remote", "event-loop", "debug-registers" };
    if (!debug.enabled[topic])
        return;
    AUTO_BUFFER struct buffer prefix = { 0 };
    if (debug.timestamps) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        buffer_printf(&prefix, "%" PRIu64 ".%06" PRIu64 " ", now / NS_PER_S,
                      now % NS_PER_S / NS_PER_US);
    }
    buffer_printf(&prefix, "[%s] ", names[topic]);
    va_list arguments;
    va_start(arguments, format);
    write_line(debug.fd, prefix.data, format, arguments);
    va_end(arguments);
}

void log_enable(enum log_topic topic, bool enabled)
{
    debug.enabled[topic] = enabled;
}

void log_set_timestamps(bool enabled)
{
    debug.timestamps = enabled;
}

struct error *log_set_debug_file(const char *path)
{
    /* To open a FIFO that has no reader would otherwise wait for one. */
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = *path ? open(path, flags, 0600) : STDERR_FILENO;
    if (fd < 0)
        return error_system(errno, "cannot open %s for writing", path);
    if (debug.fd != STDERR_FILENO)
        close_file(debug.fd);
    debug.fd = fd;
    return NULL;
}
