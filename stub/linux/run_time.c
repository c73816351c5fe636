#include "stub/linux/run_time.h"

#include <fcntl.h>

#include "base/clock.h"
#include "stub/linux/procfs.h"

int run_time_open(pid_t tid)
{
    return procfs_open(tid, "schedstat", O_RDONLY);
}

/* "RUNNING WAITING TURNS" */
bool run_time_read(int fd, struct run_time *time)
{
    char text[80], *rest = text;
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return false;
    text[size] = '\0';
    uint64_t numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtoull(rest, &rest, 10);
    *time = (struct run_time){ numbers[0], numbers[2] };
    return time->turns > 0;
}

uint64_t run_time_of_process(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return duration_ns((uint64_t)time.tv_sec, (uint64_t)time.tv_nsec);
}
