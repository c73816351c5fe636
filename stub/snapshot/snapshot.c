#include "stub/snapshot/snapshot.h"

#include "base/alloc.h"
#include "stub/control/memory.h"

enum {
    PAGE_SIZE_READ = 4096,
    PAGE_CACHE_SLOTS = 8192, /* A tree's nodes are visited in another order than they lie. */
};

/* Values lead to the same strings and structures again and again. */
struct cached_page {
    uint64_t generation; /* 0 while it is empty. */
    uint64_t address;
    uint8_t bytes[PAGE_SIZE_READ];
};

/* Each slot gets its page when it is first used. */
static struct cached_page *page_for(struct snapshot *snapshot, uint64_t address)
{
    if (!snapshot->pages)
        snapshot->pages = (struct cached_page **)xcalloc(PAGE_CACHE_SLOTS, sizeof *snapshot->pages);
    struct cached_page **slot = &snapshot->pages[address / PAGE_SIZE_READ % PAGE_CACHE_SLOTS];
    if (!*slot)
        *slot = NEW(struct cached_page);
    return *slot;
}

struct snapshot snapshot_empty(pid_t pid)
{
    return (struct snapshot){
        .pid = pid,
        .live_tid = pid,
        .threads = ARRAY_OF(struct snapshot_thread),
        .copies = ARRAY_OF(struct snapshot_copy),
        .page_generation = 1,
    };
}

struct error *snapshot_read_maps(struct snapshot *snapshot)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    TRY(procfs_read_maps(snapshot->live_tid, &maps));
    if (utarray_len(&maps.mappings) == 0)
        return error_new(ERROR_NOT_FOUND, "process %d has exited", snapshot->pid);
    if (snapshot->auxv.size == 0)
        TRY(procfs_read(snapshot->live_tid, "auxv", &snapshot->auxv));
    struct procfs_maps old = snapshot->maps;
    snapshot->maps = maps;
    maps = old;
    return NULL;
}

static int compare_tids(const void *first, const void *second)
{
    return COMPARE(((const struct snapshot_thread *)first)->tid,
                   ((const struct snapshot_thread *)second)->tid);
}

void snapshot_sort_threads(struct snapshot *snapshot)
{
    struct snapshot_thread *first = utarray_front(&snapshot->threads);
    if (!first)
        return;
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads) {
        if (thread->tid == snapshot->pid) {
            struct snapshot_thread main_thread = *thread;
            *thread = *first;
            *first = main_thread;
        }
    }
    size_t placed = first->tid == snapshot->pid;
    qsort(first + placed, utarray_len(&snapshot->threads) - placed, sizeof *first, compare_tids);
}

struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid)
{
    struct snapshot_thread *first = utarray_front(&snapshot->threads);
    if (!first || first->tid == tid)
        return first;
    return bsearch(&(struct snapshot_thread){ .tid = tid }, first + 1,
                   utarray_len(&snapshot->threads) - 1, sizeof *first, compare_tids);
}

void snapshot_thread_free(struct snapshot_thread *thread)
{
    regfile_free(&thread->registers);
    free(thread->name);
    free(thread->signal_info);
}

uint64_t snapshot_thread_pc(struct snapshot_thread *thread)
{
    uint64_t pc = 0;
    if (thread->registers.layout)
        regfile_get(&thread->registers, thread->registers.layout->pc, &pc);
    return pc;
}

/* Copies can overlap, where threads run on stacks that the program made. */
static const struct snapshot_copy *find_copy(const struct snapshot *snapshot, uint64_t address,
                                             size_t *gap)
{
    size_t rank = spans_rank(&snapshot->copies, address);
    for (size_t back = 1; back <= MIN(rank, 2); back++) {
        const struct snapshot_copy *copy =
            ARRAY_AT(struct snapshot_copy, &snapshot->copies, rank - back);
        if (address < copy->span.end)
            return copy;
    }
    if (rank < utarray_len(&snapshot->copies))
        *gap = MIN(*gap,
                   ARRAY_AT(struct snapshot_copy, &snapshot->copies, rank)->span.start - address);
    return NULL;
}

bool snapshot_has_copied(const struct snapshot *snapshot, uint64_t address)
{
    return find_copy(snapshot, address, &(size_t){ 0 });
}

static bool can_change(const struct snapshot *snapshot, uint64_t address)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(&snapshot->maps, address);
    return !mapping || mapping->writable || mapping->shared;
}

/* Reads no further than the end of a page. */
static size_t read_process(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
    size_t inside = address % PAGE_SIZE_READ;
    uint64_t start = address - inside;
    struct cached_page *page = page_for(snapshot, start);
    if (page->generation != snapshot->page_generation || page->address != start) {
        page->generation = 0;
        if (!snapshot->memory || memory_reader_read(snapshot->memory, start, page->bytes,
                                                    PAGE_SIZE_READ) != PAGE_SIZE_READ)
            return 0;
        page->generation = snapshot->page_generation;
        page->address = start;
    }
    size = MIN(size, PAGE_SIZE_READ - inside);
    memcpy(bytes, page->bytes + inside, size);
    return size;
}

size_t snapshot_read_some(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size,
                          bool *is_live)
{
    const struct snapshot_copy *copy = find_copy(snapshot, address, &size);
    if (copy) {
        size = MIN(size, copy->span.end - address);
        memcpy(bytes, copy->bytes + (address - copy->span.start), size);
        return size;
    }
    size = read_process(snapshot, address, bytes, size);
    if (size && snapshot->observer)
        snapshot->observer->read(snapshot->observer, address, size);
    snapshot->has_lost_memory |=
        !size && snapshot->copied_at_ns && memory_reader_is_over(snapshot->memory);
    *is_live |= size && snapshot->copied_at_ns && can_change(snapshot, address);
    return size;
}

size_t snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size,
                     bool *is_live)
{
    size_t done = 0;
    for (size_t part = 1; done < size && part > 0; done += part)
        part = snapshot_read_some(snapshot, address + done, (char *)bytes + done, size - done,
                                  is_live);
    return done;
}

void snapshot_forget_pages(struct snapshot *snapshot)
{
    snapshot->page_generation++;
}

void snapshot_drop_copies(struct snapshot *snapshot, unsigned first)
{
    while (utarray_len(&snapshot->copies) > first) {
        struct snapshot_copy *last = utarray_back(&snapshot->copies);
        snapshot->copied_size -= last->span.end - last->span.start;
        free(last->bytes);
        utarray_pop_back(&snapshot->copies);
    }
}

void snapshot_clear(struct snapshot *snapshot)
{
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads)
        snapshot_thread_free(thread);
    array_free(&snapshot->threads);
    snapshot_drop_copies(snapshot, 0);
    snapshot_forget_pages(snapshot);
    snapshot->copied_at_ns = 0;
    snapshot->has_sleepers = snapshot->has_lost_memory = false;
}

void snapshot_free(struct snapshot *snapshot)
{
    snapshot_clear(snapshot);
    array_free(&snapshot->copies);
    procfs_free_maps(&snapshot->maps);
    buffer_free(&snapshot->auxv);
    memory_reader_free(snapshot->memory);
    for (size_t i = 0; snapshot->pages && i < PAGE_CACHE_SLOTS; i++)
        free(snapshot->pages[i]);
    free((void *)snapshot->pages);
}
