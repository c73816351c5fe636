#include "stub/control/memory.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "stub/control/edit.h"
#include "stub/control/process.h"
#include "stub/control/windows.h"
#include "stub/linux/memory.h"

/* From this size on, the call that copies once beats the file that copies twice. */
enum {
    BULK_SIZE = 8192
};

size_t process_read_memory(struct process *process, uint64_t address, void *bytes, size_t size)
{
    size_t got = 0;
    address = arch_untag(process->arch, address);
    edit_note_read(process, address, size);
    if (size >= BULK_SIZE)
        got = memory_read_as_program(process_live_tid(process), address, bytes, size);
    if (got < size)
        got +=
            memory_read(process->space->memory.fd, address + got, (char *)bytes + got, size - got);
    space_hide_traps(process->space, address, bytes, got);
    return got;
}

struct error *process_write_memory(struct process *process, uint64_t address, const void *bytes,
                                   size_t size)
{
    if (size == 0)
        return NULL;
    TRY(control_check_writable(process->control, "write memory"));
    address = arch_untag(process->arch, address);
    edit_note_write(process, address, bytes, size);
    windows_make_way(process->space, address, size);
    return space_write(process->space, address, bytes, size);
}

/* A private copy of the space, with a descriptor of its own. */
struct memory_reader {
    struct space space;
};

static struct memory_reader *reader_of(int fd)
{
    struct memory_reader *reader = NEW(struct memory_reader);
    reader->space = (struct space){ .memory.fd = fd, .sites = ARRAY_OF(struct site *) };
    return reader;
}

struct memory_reader *memory_reader_open(pid_t tid)
{
    return reader_of(memory_open(tid));
}

struct memory_reader *process_open_reader(struct process *process)
{
    struct memory_reader *reader = reader_of(fcntl(process->space->memory.fd, F_DUPFD_CLOEXEC, 0));
    ARRAY_EACH(struct site *, site, &process->space->sites) {
        if ((*site)->armed || (*site)->owners) /* A step-over lifts it only for a moment. */
            space_copy_site(&reader->space, *site);
    }
    reader->space.areas = areas_copy_overwrites(&process->space->areas);
    return reader;
}

void memory_reader_hide(struct memory_reader *reader, const struct breakpoint *breakpoint)
{
    space_copy_site(&reader->space, breakpoint->site);
}

size_t memory_reader_read(struct memory_reader *reader, uint64_t address, void *bytes, size_t size)
{
    return space_read(&reader->space, address, bytes, size);
}

/* While there is one, an address that is not mapped gives an error, not the end of the file. */
bool memory_reader_is_over(const struct memory_reader *reader)
{
    char byte;
    return pread(reader->space.memory.fd, &byte, 1, 0) == 0;
}

void memory_reader_free(struct memory_reader *reader)
{
    if (!reader)
        return;
    ARRAY_EACH(struct site *, site, &reader->space.sites)
        free(*site);
    array_free(&reader->space.sites);
    areas_free(&reader->space.areas);
    cleanup_close(&reader->space.memory.fd);
    free(reader);
}
