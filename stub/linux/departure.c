#include "stub/linux/departure.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "stub/linux/procfs.h"

/* Older headers lack all of this. */
struct process_information {
    uint64_t mask, control_group;
    uint32_t ids[11];
    int32_t status;
};

#define GET_INFORMATION _IOWR(0xff, 11, struct process_information)

enum {
    INFORMATION_OF_EXIT = 1 << 3,
    STAT_STATUS_FIELD = 52,
};

int departure_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool departure_is_over(int fd, pid_t pid)
{
    struct procfs_stat stat;
    if (fd >= 0)
        return poll(&(struct pollfd){ fd, .events = POLLIN }, 1, 0) > 0;
    AUTO_ARRAY UT_array threads = procfs_list(pid, "task");
    return !procfs_read_stat(pid, &stat) || (stat.state == 'Z' && utarray_len(&threads) <= 1);
}

static int status_of_zombie(pid_t pid)
{
    AUTO_BUFFER struct buffer text = { 0 };
    error_free(procfs_read(pid, "stat", &text));
    const char *field = strrchr(buffer_text(&text), ')'); /* It ends the second. */
    if (!field || strncmp(field, ") Z", 3) != 0)
        return STATUS_UNKNOWN;
    for (int number = 2; field && number < STAT_STATUS_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? (int)strtol(field, NULL, 10) : STATUS_UNKNOWN;
}

int departure_status(int fd, pid_t pid)
{
    int status = status_of_zombie(pid);
    struct process_information information = { .mask = INFORMATION_OF_EXIT };
    bool is_told =
        ioctl(fd, GET_INFORMATION, &information) == 0 && information.mask & INFORMATION_OF_EXIT;
    return is_told ? information.status : status;
}
