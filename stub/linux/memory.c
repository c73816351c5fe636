#include "stub/linux/memory.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "stub/linux/procfs.h"

static size_t moved(ssize_t result)
{
    return result > 0 ? (size_t)result : 0;
}

int memory_open(pid_t tid)
{
    return procfs_open(tid, "mem", O_RDWR);
}

size_t memory_read(int fd, uint64_t address, void *bytes, size_t size)
{
    if (address <= INT64_MAX)
        return moved(pread(fd, bytes, size, (off_t)address));

    /* pread refuses such an offset, where x86-64 has its vsyscall page. */
    return lseek(fd, (off_t)address, SEEK_SET) == -1 ? 0 : moved(read(fd, bytes, size));
}

size_t memory_write(int fd, uint64_t address, const void *bytes, size_t size)
{
    return moved(pwrite(fd, bytes, size, (off_t)address));
}

size_t memory_read_as_program(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = { bytes, size }, remote = { (void *)address, size };
    return moved(process_vm_readv(tid, &local, 1, &remote, 1, 0));
}

size_t memory_write_as_program(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = { (void *)bytes, size }, remote = { (void *)address, size };
    return moved(process_vm_writev(tid, &local, 1, &remote, 1, 0));
}
