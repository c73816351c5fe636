#include "stub/linux/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/linux/procfs.h"

enum {
    MINOR_ZERO = 5,
    MINOR_RANDOM = 8,
    MINOR_URANDOM = 9,
};

static enum descriptor_kind device_kind(unsigned major, unsigned minor)
{
    if (major == MEM_MAJOR &&
        (minor == MINOR_ZERO || minor == MINOR_RANDOM || minor == MINOR_URANDOM))
        return DESCRIPTOR_GENERATOR;
    if (major == TTY_MAJOR || major == TTYAUX_MAJOR ||
        major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT)
        return DESCRIPTOR_TERMINAL;
    return DESCRIPTOR_OTHER;
}

/* The file's server is not asked: the thread may be asleep because that does not answer. */
static enum descriptor_kind kind_of(pid_t tid, int fd)
{
    AUTO_FREE char *name = xasprintf("fd/%d", fd);
    AUTO_FREE char *link = procfs_read_link(tid, name);
    AUTO_CLOSE int place = procfs_open(tid, name, O_PATH);
    struct statx file;
    if (!link || statx(place, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return DESCRIPTOR_CLOSED;
    if (!strncmp(link, "anon_inode:", strlen("anon_inode:")))
        return DESCRIPTOR_EVENTS;
    switch (file.stx_mode & S_IFMT) {
    case S_IFREG:
        return DESCRIPTOR_FILE;
    case S_IFIFO:
        return DESCRIPTOR_PIPE;
    case S_IFSOCK:
        return DESCRIPTOR_UNKNOWN_SOCKET;
    case S_IFCHR:
        return device_kind(file.stx_rdev_major, file.stx_rdev_minor);
    default:
        return DESCRIPTOR_OTHER;
    }
}

static bool is_nonblocking(pid_t tid, int fd)
{
    AUTO_FREE char *name = xasprintf("fdinfo/%d", fd);
    AUTO_BUFFER struct buffer text = { 0 };
    error_free(procfs_read(tid, name, &text));
    const char *flags = strstr(buffer_text(&text), "flags:");
    return !flags || strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK;
}

/* Whoever takes a copy of a socket gives it their own class in the net_cls and net_prio cgroups. */
static bool has_other_network_class(pid_t pid)
{
    AUTO_BUFFER struct buffer theirs = { 0 }, ours = { 0 };
    error_free(procfs_read(pid, "cgroup", &theirs));
    for (const char *line = buffer_text(&theirs); (line = strstr(line, ":net_")); line++) {
        AUTO_FREE char *entry = xstrndup(line, strcspn(line, "\n") + 1);
        if (ours.size == 0)
            error_free(procfs_read(getpid(), "cgroup", &ours));
        if (!strstr(buffer_text(&ours), entry))
            return true;
    }
    return false;
}

static int copy_descriptor(pid_t pid, int fd)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0L);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0L);
}

static bool read_option(int socket, int name, void *value, socklen_t size)
{
    return getsockopt(socket, SOL_SOCKET, name, value, &size) == 0;
}

static uint64_t socket_timeout_ns(int socket, int name)
{
    struct timeval timeout = { 0 };
    read_option(socket, name, &timeout, sizeof timeout);
    return duration_ns((uint64_t)timeout.tv_sec, (uint64_t)timeout.tv_usec * NS_PER_US);
}

static void describe_socket(pid_t pid, int fd, struct descriptor *descriptor)
{
    AUTO_CLOSE int socket = has_other_network_class(pid) ? -1 : copy_descriptor(pid, fd);
    int domain, type, low_water;
    if (!read_option(socket, SO_DOMAIN, &domain, sizeof domain) ||
        !read_option(socket, SO_TYPE, &type, sizeof type) ||
        !read_option(socket, SO_RCVLOWAT, &low_water, sizeof low_water))
        return;
    descriptor->kind = type == SOCK_STREAM ? DESCRIPTOR_STREAM_SOCKET : DESCRIPTOR_PACKET_SOCKET;
    descriptor->is_unix_socket = domain == AF_UNIX;
    descriptor->least_input = type == SOCK_STREAM ? (unsigned)low_water : 0;
    descriptor->receive_timeout_ns = socket_timeout_ns(socket, SO_RCVTIMEO);
    descriptor->send_timeout_ns = socket_timeout_ns(socket, SO_SNDTIMEO);
}

static void describe_terminal(pid_t pid, int fd, struct descriptor *descriptor)
{
    AUTO_CLOSE int terminal = copy_descriptor(pid, fd);
    struct termios mode;
    if (tcgetattr(terminal, &mode) != 0 || (!(mode.c_lflag & ICANON) && mode.c_cc[VTIME] > 0))
        descriptor->has_read_timer = true;
    else if (!(mode.c_lflag & ICANON))
        descriptor->least_input = mode.c_cc[VMIN];
}

struct descriptor descriptor_describe(pid_t pid, pid_t tid, int fd)
{
    struct descriptor descriptor = { .kind = kind_of(tid, fd) };
    if (descriptor.kind >= DESCRIPTOR_PIPE)
        descriptor.is_nonblocking = is_nonblocking(tid, fd);
    if (descriptor.kind == DESCRIPTOR_UNKNOWN_SOCKET)
        describe_socket(pid, fd, &descriptor);
    else if (descriptor.kind == DESCRIPTOR_TERMINAL)
        describe_terminal(pid, fd, &descriptor);
    return descriptor;
}
