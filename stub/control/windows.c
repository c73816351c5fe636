#include "stub/control/windows.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "stub/control/process.h"
#include "stub/control/registers.h"
#include "stub/control/resumptions.h"
#include "stub/control/sleep.h"
#include "stub/linux/sleeper.h"

#define UNWATCHED_NS (50 * NS_PER_US)

static uint64_t end_of(const struct window *window)
{
    return window->address + window->size;
}

static int compare_to_window(const void *address, const void *element)
{
    const struct window *window = &(*(const struct trampoline *const *)element)->head.window;
    uint64_t wanted = *(const uint64_t *)address;
    return wanted < window->address ? -1 : wanted >= end_of(window);
}

/* The one whose window has an instruction at `address`, or NULL. */
static const struct trampoline *wanted_at(const UT_array *wanted, uint64_t address)
{
    const struct trampoline **found =
        utarray_len(wanted)
            ? (const struct trampoline **)utarray_find(wanted, &address, compare_to_window)
            : NULL;
    return found ? *found : NULL;
}

static bool is_wanted(const UT_array *wanted, const struct trampoline *trampoline)
{
    return wanted_at(wanted, trampoline->head.window.address) == trampoline;
}

static bool is_inside(const UT_array *wanted, uint64_t address)
{
    const struct trampoline *around = wanted_at(wanted, address);
    return around && around->head.window.address != address;
}

static bool restore(struct space *space, const struct overwrite *overwrite)
{
    return memory_restore(&space->memory, overwrite->jump.address, overwrite->jump.bytes,
                          overwrite->original, overwrite->jump.size);
}

/* Only a jump that is still there shows that its file, and so its semaphores, still are. */
static bool take_jump_out(struct space *space, const struct overwrite *overwrite)
{
    const struct trampoline *trampoline = overwrite->trampoline;
    if (trampoline->head.semaphore_count && overwrite_is_in(overwrite, space->memory.fd))
        trampoline_set_semaphores(trampoline, &space->memory, false);
    return restore(space, overwrite);
}

/* A hop goes after the short jump to it, and only where it is known that no thread is on it. */
static bool close_unwanted(struct space *space, const UT_array *wanted, struct resumptions *all)
{
    bool is_done = true;
    ARRAY_EACH(const struct overwrite, overwrite, &space->areas.overwrites) {
        if (!overwrite_is_hop(overwrite) && !is_wanted(wanted, overwrite->trampoline))
            is_done &= take_jump_out(space, overwrite);
    }
    ARRAY_EACH(const struct overwrite, overwrite, &space->areas.overwrites) {
        if (!is_done || !all->is_complete || !overwrite_is_hop(overwrite) ||
            is_wanted(wanted, overwrite->trampoline) ||
            !overwrite_is_in(overwrite, space->memory.fd))
            continue;
        ARRAY_EACH(struct resumption, resumption, &all->list) {
            if (resumption->pc == overwrite->jump.address)
                is_done &= resumption_move(resumption, overwrite->trampoline->head.window.address);
        }
        is_done = is_done && restore(space, overwrite);
    }
    return is_done;
}

/* A thread in an older trampoline will jump back to the end of that one's window. */
static bool would_come_inside(const struct space *space, const UT_array *wanted,
                              const struct resumption *resumption)
{
    const struct trampoline *in = areas_find(&space->areas, resumption->pc);
    if (in && !in->head.mark_count) /* A routine, which any of them may have called. */
        in = resumption_caller(resumption);
    return in && is_inside(wanted, end_of(&in->head.window));
}

static bool move_into_trampolines(const UT_array *wanted, struct resumptions *all)
{
    bool is_done = true;
    ARRAY_EACH(struct resumption, resumption, &all->list) {
        if (!is_inside(wanted, resumption->pc))
            continue;
        uint64_t entrance = trampoline_entrance(wanted_at(wanted, resumption->pc), resumption->pc);
        is_done &= entrance && resumption_move(resumption, entrance);
    }
    return is_done;
}

static bool write_jump(struct space *space, const struct jump_bytes *jump, const uint8_t *original)
{
    return !jump->size || memory_holds(space->memory.fd, jump->address, jump->bytes, jump->size) ||
           (memory_holds(space->memory.fd, jump->address, original, jump->size) &&
            memory_write(&space->memory, jump->address, jump->bytes, jump->size) == jump->size);
}

static bool open_window(struct process *process, const struct trampoline *trampoline)
{
    const struct window *window = &trampoline->head.window;
    struct jump_bytes first, hop;
    return window_jumps(process->arch, window, trampoline->address, &first, &hop) &&
           write_jump(process->space, &hop, window->hop_bytes) &&
           write_jump(process->space, &first, window->bytes);
}

static bool has_its_instructions(const struct space *space, const struct window *window)
{
    uint8_t present[WINDOW_MAX_SIZE];
    return space_read(space, window->address, present, window->size) == window->size &&
           memcmp(present, window->bytes, window->size) == 0;
}

/* A sleeper is not held, so it is looked at as late as can be. */
static bool stop_those_awake(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->state == THREAD_ASLEEP && !sleeper_is_still(thread->tid, thread->sleeper))
            thread_stop_sleeper(thread);
    }
    return process->unsettled > 0;
}

/* One that wakes meanwhile may be inside the next window. So the sleepers are looked at again and
 * again, for at most half of the time, and at the end: the next try moves it into the trampoline.
 */
static enum rewiring open_windows(struct process *process, const UT_array *wanted)
{
    uint64_t look_due_ns = clock_ns(CLOCK_MONOTONIC) + UNWATCHED_NS;
    ARRAY_EACH(const struct trampoline *, trampoline, wanted) {
        if (!open_window(process, *trampoline))
            return REWIRING_FAILED;
        trampoline_set_semaphores(*trampoline, &process->space->memory, true);
        uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        if (start_ns < look_due_ns)
            continue;
        if (stop_those_awake(process))
            return REWIRING_UNSETTLED;
        uint64_t end_ns = clock_ns(CLOCK_MONOTONIC);
        look_due_ns = end_ns + MAX(UNWATCHED_NS, end_ns - start_ns);
    }
    return utarray_len(wanted) && stop_those_awake(process) ? REWIRING_UNSETTLED : REWIRING_DONE;
}

enum rewiring process_rewire(struct process *process, const UT_array *wanted)
{
    struct space *space = process->space;
    AUTO_RESUMPTIONS struct resumptions all = resumptions_of(process);
    bool is_blocked = !all.is_complete;
    ARRAY_EACH(const struct resumption, resumption, &all.list)
        is_blocked |= would_come_inside(space, wanted, resumption);
    if (is_blocked)
        return REWIRING_BLOCKED;
    ARRAY_EACH(const struct trampoline *, trampoline, wanted) {
        if (!has_its_instructions(space, &(*trampoline)->head.window))
            return REWIRING_FAILED;
    }
    if (stop_those_awake(process))
        return REWIRING_UNSETTLED;

    if (!close_unwanted(space, wanted, &all) || !move_into_trampolines(wanted, &all))
        return REWIRING_FAILED;
    return open_windows(process, wanted);
}

void process_leave_trampolines(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->state == THREAD_STOPPED)
            thread_leave_trampoline(thread);
    }
}

static bool has_jumps(const struct space *space)
{
    ARRAY_EACH(const struct overwrite, overwrite, &space->areas.overwrites) {
        if (overwrite_is_in(overwrite, space->memory.fd))
            return true;
    }
    return false;
}

/* Only code that answers the program's unwinder returns for a function. */
static bool is_finder(const struct trampoline *trampoline)
{
    for (size_t i = 0; i < trampoline->head.mark_count; i++) {
        if (trampoline->marks[i].state == MARK_RETURNING)
            return true;
    }
    return false;
}

/* A signal that is pending would come at once. False if one stays in dwstub's code: a sleeper, a
 * signal frame, or a thread in a routine, which may have a record to complete. */
static bool empty_trampolines(const struct space *space, const struct resumptions *all)
{
    bool is_empty = true;
    ARRAY_EACH(const struct resumption, resumption, &all->list) {
        const struct trampoline *in = areas_find(&space->areas, resumption->pc);
        if (in && in->head.mark_count && !resumption->kept_at &&
            resumption->thread->state == THREAD_STOPPED)
            thread_leave_trampoline(resumption->thread);
        else
            is_empty &= !in;
    }
    return is_empty;
}

static void list_open_finders(const struct space *space, UT_array *finders)
{
    ARRAY_EACH(const struct overwrite, overwrite, &space->areas.overwrites) {
        if (!overwrite_is_hop(overwrite) && is_finder(overwrite->trampoline) &&
            overwrite_is_in(overwrite, space->memory.fd))
            utarray_push_back(finders, (const void *)&overwrite->trampoline);
    }
}

/* What cannot be closed does no harm: without an owner, a trampoline only runs its window. */
void windows_sweep(struct process *process)
{
    struct space *space = process->space;
    if (space->tenant) /* A thread may be on its way to a trap. */
        process_leave_trampolines(process);
    space_end_tenancy(space);
    if (!space->areas.first || areas_are_wanted(&space->areas, space->memory.fd) ||
        !has_jumps(space))
        return;
    AUTO_RESUMPTIONS struct resumptions all = resumptions_of(process);
    AUTO_ARRAY UT_array kept = ARRAY_OF(const struct trampoline *);
    if (!empty_trampolines(space, &all))
        list_open_finders(space, &kept);
    close_unwanted(space, &kept, &all);
}

static uint64_t start_with_pad(const struct window *window)
{
    return window->address - window->pad_size;
}

static void give_traps_back(struct space *space, const struct window *window)
{
    for (uint64_t at = start_with_pad(window); at < end_of(window); at++) {
        struct site *site = space_find_site(space, at);
        if (site)
            site->served_since_ns = 0;
        if (site && site->owners && at != window->address)
            site_arm(site);
    }
}

/* A running thread must not see half of each instruction, so a trap stands guard meanwhile. */
static void close_window(struct space *space, const struct overwrite *overwrite)
{
    const struct window *window = &overwrite->trampoline->head.window;
    struct site *guard = space_find_site(space, window->address);
    if (guard)
        guard->served_since_ns = 0;
    if (error_discard(space_place_trap(space, window->address, space->areas.arch->traps, &guard)))
        return;
    error_free(space_write(space, window->address, overwrite->original, overwrite->jump.size));
    give_traps_back(space, window);
    if (!guard->owners)
        site_disarm(guard);
    uint64_t flag =
        space->areas.channel + CHANNEL_PRIVATE_SIZE + offsetof(struct channel_sign, was_disturbed);
    (void)!memory_write(&space->memory, flag, &(uint32_t){ 1 }, sizeof(uint32_t));
}

void windows_make_way(struct space *space, uint64_t address, size_t size)
{
    FOR_EACH_OVERWRITE(overwrite, &space->areas, address - MIN(address, WINDOW_MAX_SIZE),
                       address + size + INSTRUCTION_MAX_SIZE)
    {
        const struct window *window = &overwrite->trampoline->head.window;
        uint64_t start = space->tenant ? start_with_pad(window) : window->address;
        uint64_t end = MAX(end_of(window), overwrite->jump.address + overwrite->jump.size);
        if (!overwrite_is_hop(overwrite) && start < address + size && end > address &&
            overwrite_is_in(overwrite, space->memory.fd))
            close_window(space, overwrite);
    }
}

void windows_clear_path(struct thread *thread, bool steps)
{
    struct space *space = thread->process->space;
    if (!space->areas.first)
        return;
    if (steps)
        thread_leave_trampoline(thread);
    uint64_t pc = thread_true_pc(thread);
    if (steps) {
        windows_make_way(space, pc, 1);
        return;
    }
    FOR_EACH_OVERWRITE(overwrite, &space->areas, pc - MIN(pc, WINDOW_MAX_SIZE), pc)
    {
        if (!overwrite_is_hop(overwrite) && pc < end_of(&overwrite->trampoline->head.window) &&
            overwrite_is_in(overwrite, space->memory.fd))
            close_window(space, overwrite);
    }
}
