#include "stub/inspect/target/capture.h"

#include "base/alloc.h"
#include "dwarf/span.h"
#include "stub/control/control.h"
#include "stub/linux/sleeper.h"

enum {
    THREAD_BLOCK_SIZE = 256,    /* Past the thread pointer: what leads to thread-locals. */
    MAX_FRAMES_BELOW = 1 << 20, /* Below an alternate stack that lies in the thread's own. */
    ESCORTED_MAX_TRIES = 100,
};

enum {
    PAGE_SIZE_READ = 4096,
    PAGE_CACHE_SLOTS = 256,
};

/* Values lead to the same strings and structures again and again. */
struct cached_page {
    bool is_filled;
    uint64_t address;
    uint8_t bytes[PAGE_SIZE_READ];
};

struct copy {
    struct span span;
    uint8_t *bytes;
};

/* The copy is good until the next is made. */
static const struct copy *copy_memory(struct capture *capture, uint64_t start, uint64_t end)
{
    size_t size =
        MIN(MIN(end - start, CAPTURE_MAX_STACK), CAPTURE_MAX_TOTAL - capture->copied_size);
    struct copy copy = { .bytes = xmalloc(size) };
    size = memory_reader_read(capture->memory, start, copy.bytes, size);
    copy.span = (struct span){ start, start + size };
    capture->copied_size += size;
    utarray_push_back(&capture->copies, &copy);
    return utarray_back(&capture->copies);
}

/* The stack that the thread was born with. glibc and musl keep the thread pointer at its top. */
static struct span own_stack(const struct capture *capture, const struct captured_thread *thread,
                             uint64_t sp, bool is_main)
{
    uint64_t top =
        thread->registers.withheld ? thread_record_address(thread->tid) : thread->thread_pointer;
    const struct procfs_mapping *mapping = procfs_find_mapping(&capture->maps, top);
    bool is_in_use = mapping && sp >= mapping->start && sp < top;
    if (mapping && (!is_main || is_in_use))
        return (struct span){ mapping->start, MIN(mapping->end, top + THREAD_BLOCK_SIZE) };
    for (size_t i = utarray_len(&capture->maps.mappings); is_main && i-- > 0;) {
        mapping = ARRAY_AT(struct procfs_mapping, &capture->maps.mappings, i);
        if (strcmp(mapping->path, "[stack]") == 0)
            return (struct span){ mapping->start, mapping->end };
    }
    return (struct span){ 0 };
}

/* The lowest word near the top of `copy` that points into `range`; range.end if there is none. */
static uint64_t lowest_pointer(const struct copy *copy, struct span range, size_t word)
{
    size_t size = MIN(copy->span.end - copy->span.start, CAPTURE_MAX_ODD_STACK);
    uint64_t lowest = range.end;
    for (size_t at = -copy->span.start % word; at + word <= size; at += word) {
        uint64_t value = word == 8 ? load_le(copy->bytes + at, 8) : load_le(copy->bytes + at, 4);
        if (value >= range.start && value < lowest)
            lowest = value;
    }
    return lowest;
}

static uint64_t below(uint64_t address, uint64_t distance, uint64_t limit)
{
    return address - MIN(distance, address - limit);
}

/* A thread on an alternate stack has more frames on its own, below its present stack pointer if the
 * one stack lies in the other. Only unwinding would tell where they begin, and that must wait until
 * the process runs again. But the saved stack pointer is among the words just copied, so it is
 * enough to go down to the lowest that points there. */
static void copy_stacks(struct capture *capture, struct captured_thread *thread, bool is_main)
{
    uint64_t sp = 0;
    regfile_get(&thread->registers, thread->registers.layout->sp, &sp);
    const struct procfs_mapping *mapping = procfs_find_mapping(&capture->maps, sp);
    if (!mapping)
        return;
    struct span own = own_stack(capture, thread, sp, is_main);
    uint64_t start = below(sp, capture->arch->red_zone, mapping->start);
    uint64_t end = MIN(mapping->end, sp + CAPTURE_MAX_ODD_STACK);
    struct span rest = own;
    if (sp >= own.start && sp < own.end) {
        end = own.end;
        rest = (struct span){ below(start, MAX_FRAMES_BELOW, own.start), start };
    }
    uint64_t lowest =
        lowest_pointer(copy_memory(capture, start, end), rest, capture->arch->address_size);
    if (lowest < rest.end)
        copy_memory(capture, below(lowest, capture->arch->red_zone, own.start), rest.end);
}

static void drop_copies_from(struct capture *capture, unsigned count)
{
    while (utarray_len(&capture->copies) > count) {
        struct copy *last = utarray_back(&capture->copies);
        capture->copied_size -= last->span.end - last->span.start;
        free(last->bytes);
        utarray_pop_back(&capture->copies);
    }
}

/* False, with nothing added, if the thread has not slept throughout. */
static bool add_sleeper(struct capture *capture, const struct thread *thread,
                        const struct sleeper *sleeper)
{
    unsigned copy_count = utarray_len(&capture->copies);
    struct captured_thread copy = { thread->tid, .registers = regfile_of_sleeper(
                                                     thread->process->layout, &sleeper->call) };
    copy_stacks(capture, &copy, thread->tid == thread->process->pid);
    if (!sleeper_is_still(thread->tid, sleeper)) {
        drop_copies_from(capture, copy_count);
        regfile_free(&copy.registers);
        return false;
    }
    utarray_push_back(&capture->threads, &copy);
    return capture->has_sleepers = true;
}

/* It cannot be stopped, but is in a call that sleeps often. */
static bool add_escorted(struct capture *capture, const struct thread *thread)
{
    struct sleeper sleeper;
    for (int tries = 0; tries < ESCORTED_MAX_TRIES; tries++) {
        if (sleeper_watch(thread->tid, &sleeper) && add_sleeper(capture, thread, &sleeper))
            return true;
    }
    return false;
}

static void add_thread(struct capture *capture, struct thread *thread)
{
    if (thread->state == THREAD_ESCORTED && add_escorted(capture, thread))
        return;
    if (thread->state == THREAD_ASLEEP) {
        if (add_sleeper(capture, thread, thread->sleeper))
            return;
        thread_stop_sleeper(thread);
        utarray_push_back(&capture->awaited, &thread->tid);
        return;
    }
    struct captured_thread copy = { .tid = thread->tid };
    struct regfile *registers = thread_registers(thread);
    if (registers && regfile_image(registers, REGSET_GENERAL)) {
        for (unsigned i = 0; i < registers->layout->regset_count; i++)
            regfile_image(registers, i);
        copy.registers = regfile_copy(registers);
        copy.thread_pointer = thread_pointer(thread);
        if (!capture->is_frozen)
            copy_stacks(capture, &copy, thread->tid == thread->process->pid);
    }
    utarray_push_back(&capture->threads, &copy);
}

struct capture *capture_take(struct process *process, pid_t only_tid, bool is_frozen)
{
    struct capture *capture = NEW(struct capture);
    *capture = (struct capture){
        .arch = process->arch,
        .live_tid = process_live_tid(process),
        .is_frozen = is_frozen,
        .awaited = ARRAY_OF(pid_t),
        .threads = ARRAY_OF(struct captured_thread),
        .copies = ARRAY_OF(struct copy),
        .memory = process_open_reader(process),
        .pages = xcalloc(PAGE_CACHE_SLOTS, sizeof(struct cached_page)),
    };
    /* These fail only for a process that has been killed, which then has no threads either. */
    error_discard(procfs_read_maps(capture->live_tid, &capture->maps));
    error_discard(procfs_read(capture->live_tid, "auxv", &capture->auxv));
    FOR_EACH_THREAD(thread, process) {
        if (!only_tid || thread->tid == only_tid)
            add_thread(capture, thread);
    }
    spans_sort(&capture->copies);
    return capture;
}

void capture_resume(struct capture *capture, struct process *process)
{
    AUTO_ARRAY UT_array tids = capture->awaited;
    capture->awaited = ARRAY_OF(pid_t);
    ARRAY_EACH(pid_t, tid, &tids) {
        struct thread *thread = control_find_thread(process->control, *tid);
        if (thread)
            add_thread(capture, thread);
    }
    spans_sort(&capture->copies);
}

void capture_forget_pages(struct capture *capture)
{
    for (size_t i = 0; i < PAGE_CACHE_SLOTS; i++) {
        if (capture->pages[i].is_filled)
            capture->pages[i].is_filled = false;
    }
}

/* Copies can overlap, where threads run on stacks that the program made. */
static const struct copy *find_copy(const struct capture *capture, uint64_t address, size_t *gap)
{
    size_t rank = spans_rank(&capture->copies, address);
    for (size_t back = 1; back <= MIN(rank, 2); back++) {
        const struct copy *copy = ARRAY_AT(struct copy, &capture->copies, rank - back);
        if (address < copy->span.end)
            return copy;
    }
    if (rank < utarray_len(&capture->copies))
        *gap = MIN(*gap, ARRAY_AT(struct copy, &capture->copies, rank)->span.start - address);
    return NULL;
}

static bool can_change(const struct capture *capture, uint64_t address)
{
    const struct procfs_mapping *mapping = procfs_find_mapping(&capture->maps, address);
    return !capture->is_frozen && (!mapping || mapping->writable || mapping->shared);
}

/* Reads no further than the end of a page. */
static size_t read_process(struct capture *capture, uint64_t address, void *bytes, size_t size)
{
    size_t inside = address % PAGE_SIZE_READ;
    uint64_t start = address - inside;
    struct cached_page *page = &capture->pages[start / PAGE_SIZE_READ % PAGE_CACHE_SLOTS];
    if (!page->is_filled || page->address != start) {
        page->address = start;
        page->is_filled = memory_reader_read(capture->memory, start, page->bytes, PAGE_SIZE_READ) ==
                          PAGE_SIZE_READ;
    }
    size = page->is_filled ? MIN(size, PAGE_SIZE_READ - inside) : 0;
    memcpy(bytes, page->bytes + inside, size);
    return size;
}

static size_t read_some(struct capture *capture, uint64_t address, void *bytes, size_t size,
                        bool *is_live)
{
    const struct copy *copy = find_copy(capture, address, &size);
    if (copy) {
        size = MIN(size, copy->span.end - address);
        memcpy(bytes, copy->bytes + (address - copy->span.start), size);
        return size;
    }
    size = read_process(capture, address, bytes, size);
    *is_live |= size && can_change(capture, address);
    return size;
}

size_t capture_read(struct capture *capture, uint64_t address, void *bytes, size_t size,
                    bool *is_live)
{
    size_t done = 0;
    for (size_t part = 1; done < size && part > 0; done += part)
        part = read_some(capture, address + done, (char *)bytes + done, size - done, is_live);
    return done;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    ARRAY_EACH(struct captured_thread, thread, &capture->threads)
        regfile_free(&thread->registers);
    ARRAY_EACH(struct copy, copy, &capture->copies)
        free(copy->bytes);
    array_free(&capture->awaited);
    array_free(&capture->threads);
    array_free(&capture->copies);
    procfs_free_maps(&capture->maps);
    buffer_free(&capture->auxv);
    memory_reader_free(capture->memory);
    free(capture->pages);
    free(capture);
}
