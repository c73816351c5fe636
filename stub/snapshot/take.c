#include "stub/snapshot/take.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/linux/sleeper.h"

enum {
    THREAD_BLOCK_SIZE = 256,    /* Past the thread pointer: what leads to thread-locals. */
    MAX_FRAMES_BELOW = 1 << 20, /* Below an alternate stack that lies in the thread's own. */
    MAX_OVERSHOOT = 64 << 20,   /* How far a frame that did not fit may reach below its stack. */
    ESCORTED_MAX_TRIES = 100,
};

/* The copy is good until the next is made. */
static const struct snapshot_copy *copy_memory(struct snapshot *snapshot, uint64_t start,
                                               uint64_t end)
{
    size_t size = MIN(MIN(end - start, snapshot->max_stack ?: SNAPSHOT_MAX_STACK),
                      SNAPSHOT_MAX_TOTAL - snapshot->copied_size);
    struct snapshot_copy copy = { .bytes = xmalloc(size) };
    size = memory_reader_read(snapshot->memory, start, copy.bytes, size);
    copy.span = (struct span){ start, start + size };
    snapshot->copied_size += size;
    utarray_push_back(&snapshot->copies, &copy);
    return utarray_back(&snapshot->copies);
}

/* The stack that the thread was born with. glibc and musl keep the thread pointer at its top. */
static struct span own_stack(const struct snapshot *snapshot, const struct snapshot_thread *thread,
                             uint64_t sp, bool is_main)
{
    uint64_t top =
        thread->registers.withheld ? thread_record_address(thread->tid) : thread->thread_pointer;
    const struct procfs_mapping *mapping = procfs_find_mapping(&snapshot->maps, top);
    bool is_in_use = mapping && sp >= mapping->start && sp < top;
    if (mapping && (!is_main || is_in_use))
        return (struct span){ mapping->start, MIN(mapping->end, top + THREAD_BLOCK_SIZE) };
    for (size_t i = utarray_len(&snapshot->maps.mappings); is_main && i-- > 0;) {
        mapping = ARRAY_AT(struct procfs_mapping, &snapshot->maps.mappings, i);
        if (strcmp(mapping->path, "[stack]") == 0)
            return (struct span){ mapping->start, mapping->end };
    }
    return (struct span){ 0 };
}

/* The lowest word near the top of `copy` that points into `range`; range.end if there is none. */
static uint64_t lowest_pointer(const struct snapshot_copy *copy, struct span range, size_t word)
{
    size_t size = MIN(copy->span.end - copy->span.start, SNAPSHOT_MAX_ODD_STACK);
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

/* The start of the guard and the gap below a stack, where an overflow leaves the stack pointer. */
static uint64_t start_of_guard(const struct snapshot *snapshot, uint64_t stack)
{
    const struct procfs_mapping *first = utarray_front(&snapshot->maps.mappings);
    const struct procfs_mapping *mapping = procfs_find_mapping(&snapshot->maps, stack);
    if (!mapping)
        return stack;
    while (mapping > first && !mapping[-1].writable && !mapping[-1].readable)
        mapping--;
    return below(stack, MAX_OVERSHOOT, mapping > first ? mapping[-1].end : 0);
}

/* A thread on an alternate stack has more frames on its own, below its present stack pointer if the
 * one stack lies in the other. Only unwinding would tell where they begin, and that must wait until
 * the process runs again. But the saved stack pointer is among the words just copied, so it is
 * enough to go down to the lowest that points there. */
static void copy_stacks(struct snapshot *snapshot, struct snapshot_thread *thread, bool is_main)
{
    uint64_t sp = 0;
    regfile_get(&thread->registers, thread->registers.layout->sp, &sp);
    struct span own = own_stack(snapshot, thread, sp, is_main);
    uint64_t guard = start_of_guard(snapshot, own.start);
    if (sp >= guard && sp < own.start)
        sp = own.start;
    const struct procfs_mapping *mapping = procfs_find_mapping(&snapshot->maps, sp);
    if (!mapping)
        return;
    uint64_t start = below(sp, snapshot->arch->red_zone, mapping->start);
    uint64_t end = MIN(mapping->end, sp + SNAPSHOT_MAX_ODD_STACK);
    struct span rest = { guard, own.end };
    if (sp >= own.start && sp < own.end) {
        end = own.end;
        rest = (struct span){ below(start, MAX_FRAMES_BELOW, own.start), start };
    }
    uint64_t lowest =
        lowest_pointer(copy_memory(snapshot, start, end), rest, snapshot->arch->address_size);
    if (lowest < rest.end)
        copy_memory(snapshot, below(MAX(lowest, own.start), snapshot->arch->red_zone, own.start),
                    rest.end);
}

static size_t read_memory(void *snapshot, uint64_t address, void *bytes, size_t size)
{
    return memory_reader_read(((struct snapshot *)snapshot)->memory, address, bytes, size);
}

/* False, with nothing added, if the thread has not slept throughout. */
static bool add_sleeper(struct snapshot *snapshot, const struct thread *thread,
                        const struct sleeper *sleeper)
{
    unsigned copy_count = utarray_len(&snapshot->copies);
    struct snapshot_thread copy = { thread->tid, sleeper->inner_tid,
                                    .registers = regfile_of_sleeper(thread->process->layout,
                                                                    &sleeper->call) };
    copy.activity = (struct activity){ .is_in_call = true, .call = sleeper->call };
    activity_copy_futex(&copy.activity, snapshot->arch, read_memory, snapshot);
    copy_stacks(snapshot, &copy, thread->tid == thread->process->pid);
    if (!sleeper_is_still(thread->tid, sleeper)) {
        snapshot_drop_copies(snapshot, copy_count);
        regfile_free(&copy.registers);
        return false;
    }
    utarray_push_back(&snapshot->threads, &copy);
    return snapshot->has_sleepers = true;
}

bool snapshot_add_asleep(struct snapshot *snapshot, const struct thread *thread)
{
    struct sleeper sleeper;
    return sleeper_watch(thread->tid, &sleeper) && add_sleeper(snapshot, thread, &sleeper);
}

/* It cannot be stopped, but is in a call that sleeps often. */
static bool add_escorted(struct snapshot *snapshot, const struct thread *thread)
{
    for (int tries = 0; tries < ESCORTED_MAX_TRIES; tries++) {
        if (snapshot_add_asleep(snapshot, thread))
            return true;
    }
    return false;
}

struct snapshot_thread snapshot_thread_of(struct thread *thread)
{
    struct snapshot_thread copy = { .tid = thread->tid };
    struct regfile *registers = thread_registers(thread);
    if (registers && regfile_image(registers, REGSET_GENERAL)) {
        copy.thread_pointer = thread_pointer(thread);
        copy.registers = regfile_copy(registers);
    }
    return copy;
}

void snapshot_add_stopped(struct snapshot *snapshot, struct thread *thread, bool with_all_registers)
{
    struct regfile *registers = thread_registers(thread);
    for (unsigned i = 0; with_all_registers && registers && i < registers->layout->regset_count;
         i++)
        regfile_image(registers, i);
    struct snapshot_thread copy = snapshot_thread_of(thread);
    if (copy.registers.layout)
        activity_find_call(&copy.activity, &copy.registers, read_memory, snapshot);
    activity_copy_futex(&copy.activity, snapshot->arch, read_memory, snapshot);
    if (copy.registers.layout && snapshot->copied_at_ns)
        copy_stacks(snapshot, &copy, thread->tid == thread->process->pid);
    utarray_push_back(&snapshot->threads, &copy);
}

/* False for a sleeper that has woken, which is now being stopped. */
static bool add_thread(struct snapshot *snapshot, struct thread *thread)
{
    if (thread->state == THREAD_ESCORTED && add_escorted(snapshot, thread))
        return true;
    if (thread->state == THREAD_ASLEEP) {
        if (add_sleeper(snapshot, thread, thread->sleeper))
            return true;
        thread_stop_sleeper(thread);
        return false;
    }
    snapshot_add_stopped(snapshot, thread, true);
    return true;
}

void snapshot_bind(struct snapshot *snapshot, struct process *process)
{
    if (snapshot->image_id != process->image_id)
        buffer_free(&snapshot->auxv);
    snapshot->image_id = process->image_id;
    snapshot->live_tid = process_live_tid(process);
    snapshot->arch = process->arch;
    snapshot->layout = process->layout;
    memory_reader_free(snapshot->memory);
    snapshot->memory = process_open_reader(process);
    snapshot_forget_pages(snapshot);
}

void snapshot_begin(struct snapshot *snapshot, struct process *process, bool stays_stopped)
{
    snapshot_clear(snapshot);
    snapshot_bind(snapshot, process);
    snapshot->copied_at_ns = stays_stopped ? 0 : clock_ns(CLOCK_MONOTONIC);
    /* This fails only for a process that has been killed, which then has no threads either. */
    error_free(snapshot_read_maps(snapshot));
}

void snapshot_add_threads(struct snapshot *snapshot, struct process *process, UT_array *tids)
{
    unsigned left = 0;
    ARRAY_EACH(pid_t, tid, tids) {
        struct thread *thread = control_find_thread(process->control, *tid);
        if (thread && thread->process == process && !add_thread(snapshot, thread))
            *ARRAY_AT(pid_t, tids, left++) = *tid;
    }
    utarray_resize(tids, left);
    spans_sort(&snapshot->copies);
}

void snapshot_copy_stacks(struct snapshot *snapshot)
{
    ARRAY_EACH(struct snapshot_thread, thread, &snapshot->threads) {
        if (thread->registers.layout)
            copy_stacks(snapshot, thread, thread->tid == snapshot->pid);
    }
    spans_sort(&snapshot->copies);
}
