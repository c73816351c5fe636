#include "stub/linux/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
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

bool memory_holds(int fd, uint64_t address, const uint8_t *bytes, size_t size)
{
    uint8_t present[MEMORY_PATCH_MAX_SIZE];
    return memory_read(fd, address, present, size) == size && memcmp(present, bytes, size) == 0;
}

/* A word at a time, each within one page. */
static size_t poke(pid_t tid, uint64_t address, const uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t inside = (address + done) % sizeof(long);
        size_t part = MIN(size - done, sizeof(long) - inside);
        errno = 0;
        long word = ptrace(PTRACE_PEEKDATA, tid, address + done - inside, 0L);
        memcpy((char *)&word + inside, bytes + done, part);
        if (errno || ptrace(PTRACE_POKEDATA, tid, address + done - inside, word) != 0)
            break;
        done += part;
    }
    return done;
}

size_t memory_write(struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
    size_t done = moved(pwrite(memory->fd, bytes, size, (off_t)address));
    if (done == size)
        return done;

    /* The descriptor's own thread may have exited, which such a kernel minds. */
    AUTO_CLOSE int fresh = memory_open(memory->tid);
    size_t retried = moved(pwrite(fresh, bytes, size, (off_t)address));
    if (retried > done && dup3(fresh, memory->fd, O_CLOEXEC) >= 0)
        done = retried;
    return done + poke(memory->tid, address + done, (const uint8_t *)bytes + done, size - done);
}

bool memory_restore(struct memory *memory, uint64_t address, const uint8_t *ours,
                    const uint8_t *original, size_t size)
{
    if (memcmp(ours, original, size) == 0)
        return true;
    return memory->fd >= 0 && (!memory_holds(memory->fd, address, ours, size) ||
                               memory_write(memory, address, original, size) == size);
}
