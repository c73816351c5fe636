#include "stub/linux/perf_map.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/rootpath.h"
#include "stub/linux/procfs.h"

#define CLOCK_SLACK_NS (50 * NS_PER_MS) /* Both times are rounded to ticks. */

static bool predates(const struct stat *file, pid_t pid)
{
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, &stat))
        return true;
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    uint64_t start_ns = boot_ns + stat.start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    uint64_t written_ns =
        duration_ns((uint64_t)file->st_mtim.tv_sec, (uint64_t)file->st_mtim.tv_nsec);
    return written_ns + CLOCK_SLACK_NS < start_ns;
}

void perf_map_read(pid_t pid, uint64_t offset, struct buffer *out)
{
    struct procfs_status status;
    AUTO_CLOSE int root = procfs_open(pid, "root", O_PATH | O_DIRECTORY);
    if (root < 0 || !procfs_read_status(pid, &status))
        return;
    AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", status.inner_tid ?: pid);
    AUTO_CLOSE int fd = -1;
    struct stat file;
    if (error_discard(rootpath_open(root, path, &fd)) || fstat(fd, &file) != 0 ||
        (file.st_uid != status.uid && file.st_uid != 0) || file.st_size > PERF_MAP_MAX_SIZE ||
        (uint64_t)file.st_size <= offset || predates(&file, pid))
        return;
    size_t start = out->size, size = (size_t)file.st_size - offset;
    ssize_t got = pread(fd, buffer_extend(out, size), size, (off_t)offset);
    buffer_truncate(out, start + (size_t)MAX(got, 0));
}
