#include "stub/io/nowait.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* 0 for what is no terminal. */
static unsigned terminal_behind(int fd)
{
    unsigned device = 0;
    ioctl(fd, TIOCGDEV, &device);
    return device;
}

/* /dev/tty and /dev/ptmx may lead to another terminal each time that they are opened. */
static bool reopen(int fd)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    int access = fcntl(fd, F_GETFL) & O_ACCMODE;
    AUTO_CLOSE int reopened = open(link, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return reopened >= 0 && terminal_behind(reopened) == terminal_behind(fd) &&
           dup3(reopened, fd, O_CLOEXEC) >= 0;
}

enum nowait_way nowait_prepare(int fd)
{
    struct stat status = { 0 };
    fstat(fd, &status);
    if (S_ISSOCK(status.st_mode))
        return NOWAIT_SOCKET;
    return (S_ISFIFO(status.st_mode) || isatty(fd)) && reopen(fd) ? NOWAIT_REOPENED : NOWAIT_POLLED;
}

ssize_t nowait_write(int fd, enum nowait_way way, const void *bytes, size_t size)
{
    if (way == NOWAIT_SOCKET)
        return send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (way == NOWAIT_REOPENED)
        return write(fd, bytes, size);
    /* A pipe that polls as writable takes PIPE_BUF bytes, unless another writer is quicker. */
    if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) > 0)
        return write(fd, bytes, MIN(size, (size_t)PIPE_BUF));
    errno = EAGAIN;
    return -1;
}
