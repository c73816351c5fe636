#include "stub/session/semaphore.h"

#include "base/alloc.h"
#include "stub/linux/memory.h"

struct semaphore {
    struct memory memory; /* It stays with this address space. */
    uint64_t address;
    uint64_t code; /* The place. */
    ino_t inode;   /* Of the file that is mapped there. */
    uint64_t code_offset;
};

static bool add(struct semaphore *semaphore, int step)
{
    uint16_t count;
    if (memory_read(semaphore->memory.fd, semaphore->address, &count, sizeof count) !=
            sizeof count ||
        count == (step > 0 ? UINT16_MAX : 0))
        return false;
    count = (uint16_t)(count + step);
    return memory_write(&semaphore->memory, semaphore->address, &count, sizeof count) ==
           sizeof count;
}

/* The note is only the file's word, so it must name a count in the section for those. */
struct error *semaphore_check(const struct where_place *place)
{
    if (!place->semaphore)
        return NULL;
    struct span section = module_section_span(place->module, ".probes");
    return span_holds(section, place->semaphore) && span_holds(section, place->semaphore + 1)
               ? NULL
               : error_new(ERROR_INVALID, "its semaphore lies outside the section .probes");
}

struct error *semaphore_raise(struct program *program, const struct where_place *place,
                              struct semaphore **semaphore)
{
    if (!place->semaphore)
        return NULL;
    const struct procfs_mapping *code =
        procfs_find_mapping(&program->snapshot.maps, place->address);
    if (!code)
        return error_new(ERROR_NOT_FOUND, "its code has just been unloaded");
    TRY(control_check_writable(program->session->bridge->control, "raise a semaphore"));
    pid_t tid = program->snapshot.live_tid;
    struct semaphore made = { { memory_open(tid), tid },
                              place->semaphore,
                              place->address,
                              code->inode,
                              code->offset + (place->address - code->start) };
    if (memory_reader_is_over(program->snapshot.memory) || !add(&made, 1)) {
        cleanup_close(&made.memory.fd);
        return error_new(ERROR_DENIED, "its semaphore cannot be raised");
    }
    *semaphore = xmemdup(&made, sizeof made, sizeof made);
    return NULL;
}

static bool is_still_loaded(const struct semaphore *semaphore)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    error_free(procfs_read_maps(semaphore->memory.tid, &maps));
    const struct procfs_mapping *code = procfs_find_mapping(&maps, semaphore->code);
    return code && code->inode == semaphore->inode &&
           code->offset + (semaphore->code - code->start) == semaphore->code_offset;
}

void semaphore_lower(struct semaphore *semaphore)
{
    if (!semaphore)
        return;
    if (is_still_loaded(semaphore))
        add(semaphore, -1);
    close(semaphore->memory.fd);
    free(semaphore);
}
