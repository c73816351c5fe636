#include "stub/patch/mappings.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "stub/control/control.h"
#include "stub/linux/allowance.h"
#include "stub/linux/sleeper.h"
#include "stub/patch/routines.h"

enum {
    AREA_MIN_SIZE = 1 << 20,
    LOWEST_ADDRESS = 1 << 20, /* A null pointer plus an offset must still fault. */

    USUAL_AREA_COUNT = 2,  /* For the program, and for its libraries. */
    ALLOWANCE_SHARES = 10, /* dwstub may take one of them. */

    /* A signal's frame takes most of a smaller one. glibc allows none, but musl does. */
    STACK_MIN_SIZE = 12 << 10,

    AREA_PROTECTION = PROT_READ | PROT_EXEC,
    AREA_FLAGS = MAP_PRIVATE | MAP_FIXED_NOREPLACE,
    DATA_PROTECTION = PROT_READ | PROT_WRITE,
    PRIVATE_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
};

#define MAPPING_CALL(protection, flags) \
    { SYS_mmap, { [2] = (protection), (flags) }, .known = 1 << 2 | 1 << 3 }

static const struct intended_call mapping_calls[] = {
    { SYS_memfd_create, { [1] = MFD_CLOEXEC | MFD_ALLOW_SEALING }, .known = 1 << 1 },
    MAPPING_CALL(AREA_PROTECTION, AREA_FLAGS),
    MAPPING_CALL(DATA_PROTECTION, MAP_SHARED),
    MAPPING_CALL(DATA_PROTECTION, MAP_SHARED | MAP_FIXED),
    MAPPING_CALL(DATA_PROTECTION, PRIVATE_FLAGS),
    { SYS_madvise, { [2] = MADV_WIPEONFORK }, .known = 1 << 2 },
    { .number = SYS_close },
    { SYS_rt_sigprocmask, { SIG_SETMASK }, .known = 1 << 0 },
};

static void narrow(struct permissions *permissions, pid_t tid)
{
    permissions->may_map &= seccomp_allows(tid, mapping_calls, COUNT_OF(mapping_calls));
    permissions->may_call &= seccomp_allows(tid, routine_calls, routine_call_count);
    permissions->may_read &= permissions->may_call && seccomp_allows(tid, &routine_reading_call, 1);
}

/* Filters are only ever added, so threads of one process with equally many are taken to have the
 * same. True the first time for each count. */
static bool has_new_filters(const struct thread *thread, UT_array *counts)
{
    struct procfs_status status;
    if (!procfs_read_status(thread->tid, &status) || !status.seccomp)
        return false;
    ARRAY_EACH(const unsigned, count, counts) {
        if (*count == status.seccomp_filters && *count)
            return false;
    }
    utarray_push_back(counts, &status.seccomp_filters);
    return true;
}

struct outcome mappings_find_permissions(struct process *process, struct permissions *permissions)
{
    *permissions = (struct permissions){ true, true, .may_read = true };
    AUTO_ARRAY UT_array counts = ARRAY_OF(unsigned);
    FOR_EACH_THREAD(thread, process)
    {
        if (thread->state == THREAD_STOPPED && ptrace_dispatches_syscalls(thread->tid))
            return outcome_of(error_new(ERROR_UNSUPPORTED,
                                        "the process intercepts system calls by Syscall User "
                                        "Dispatch, and would take a jump's for its own"));
        if (thread->state == THREAD_STOPPED && has_new_filters(thread, &counts))
            narrow(permissions, thread->tid);
    }
    FOR_EACH_THREAD(thread, process)
    {
        if (thread->state == THREAD_STOPPED || !has_new_filters(thread, &counts))
            continue;
        narrow(permissions, thread->tid);
        if (!permissions->may_map && thread->state == THREAD_ASLEEP && seccomp_can_read()) {
            thread_stop_sleeper(thread);
            return (struct outcome){ .state = REWIRING_UNSETTLED };
        }
    }
    return outcome_of(NULL);
}

struct error *mappings_check_allowance(const struct process *process, bool may_lock_all)
{
    const uint64_t wanted = CHANNEL_SIZE + (uint64_t)USUAL_AREA_COUNT * AREA_MIN_SIZE;
    struct allowance allowance = allowance_of(process_live_tid(process), may_lock_all);
    if (process->space->areas.channel || allowance.size / ALLOWANCE_SHARES >= wanted)
        return NULL;
    return error_new(ERROR_UNSUPPORTED,
                     "jumps need %" PRIu64
                     " KiB in the process, which may want that itself: its %s "
                     "leaves it only %" PRIu64 " KiB; raise that with prlimit",
                     wanted >> 10, allowance.limit, allowance.size >> 10);
}

static uint64_t stack_pointer_of(struct thread *thread)
{
    return thread->state == THREAD_ASLEEP ? thread->sleeper->call.sp : thread_sp(thread);
}

struct error *mappings_check_stacks(struct process *process)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    TRY(procfs_read_maps(process_live_tid(process), &maps));
    FOR_EACH_THREAD(thread, process)
    {
        const struct procfs_mapping *stack = procfs_find_mapping(&maps, stack_pointer_of(thread));
        if (stack && stack->end - stack->start < STACK_MIN_SIZE)
            return error_new(ERROR_UNSUPPORTED,
                             "thread %d has a stack of only %" PRIu64 " KiB, which a jump's frame "
                             "could overflow",
                             thread->tid, (stack->end - stack->start) >> 10);
    }
    return NULL;
}

static struct outcome begin_errand(struct process *process, const char *file_name,
                                   struct running_errand *errand)
{
    struct permissions permissions;
    TRY_OUTCOME(mappings_find_permissions(process, &permissions));
    if (!permissions.may_map)
        return outcome_of(error_new(ERROR_UNSUPPORTED, "its seccomp filter may punish that"));
    enum rewiring state = errand_begin(process, file_name, errand);
    if (state == REWIRING_FAILED)
        return outcome_of(error_new(ERROR_UNSUPPORTED, "its code has no room for the call"));
    return (struct outcome){ .state = state };
}

static struct error *map(struct running_errand *errand, uint64_t *address, uint64_t size,
                         unsigned protection, unsigned flags)
{
    uint64_t fd = flags & MAP_ANONYMOUS ? UINT64_MAX : (uint64_t)errand->descriptor;
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { *address, size, protection, flags, fd };
    return errand_call(errand, "mmap", SYS_mmap, arguments, address);
}

static bool is_idle(const struct space *space, uint32_t *next_ticket)
{
    uint32_t states[SLOT_COUNT];
    uint64_t channel = space->areas.channel;
    if (!channel || memory_read(space->memory.fd, SHARED_FIELD(channel, states), states,
                                sizeof states) != sizeof states)
        return false;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if ((states[i] & SLOT_STATE_MASK) == SLOT_WRITING ||
            (states[i] & SLOT_STATE_MASK) == SLOT_WAITING)
            return false;
    }
    return memory_read(space->memory.fd, SHARED_FIELD(channel, next_ticket), next_ticket,
                       sizeof *next_ticket);
}

static struct error *map_channel(struct process *process, struct running_errand *errand,
                                 uint64_t *address, int *fd)
{
    struct procfs_status status;
    TRY(errand_create_file(errand, CHANNEL_SIZE, fd));
    TRY(map(errand, address, CHANNEL_SIZE, DATA_PROTECTION,
            MAP_SHARED | (*address ? MAP_FIXED : 0)));
    TRY(map(errand, address, CHANNEL_PRIVATE_SIZE, DATA_PROTECTION, PRIVATE_FLAGS));
    const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = { *address, CHANNEL_PRIVATE_SIZE,
                                                         MADV_WIPEONFORK };
    TRY(errand_call(errand, "madvise", SYS_madvise, arguments, &(uint64_t){ 0 }));
    pid_t pid = procfs_read_status(process->pid, &status) && status.inner_tid ? status.inner_tid
                                                                              : process->pid;
    if (memory_write(&process->space->memory, *address, &pid, sizeof pid) != sizeof pid)
        return error_fault(*address);
    return NULL;
}

struct outcome mappings_add_channel(struct process *process, struct channel_reader *reader,
                                    struct channel **channel)
{
    struct running_errand errand = { 0 };
    uint32_t first_ticket = 0;
    uint64_t address = is_idle(process->space, &first_ticket) ? process->space->areas.channel : 0;
    TRY_OUTCOME(begin_errand(process, CHANNEL_NAME, &errand));
    AUTO_CLOSE int fd = -1;
    struct error *error = map_channel(process, &errand, &address, &fd);
    errand_end(&errand);
    if (!error)
        process->space->areas.channel = address;
    return outcome_of(error ?: channel_open(fd, first_ticket, reader, channel));
}

struct room {
    uint64_t start, size;
};

static struct room top_of(uint64_t low, uint64_t high, uint64_t wanted)
{
    uint64_t size = high > low ? MIN(wanted, high - low) & -(uint64_t)AREA_MIN_SIZE : 0;
    return (struct room){ high - size, size };
}

/* The top of the nearest gap below, where the kernel too would put it. A gap above is the last
 * resort, and then its far end, as a heap may grow into it; but never the one that a stack grows
 * into. */
static struct room find_room(const struct procfs_maps *maps, uint64_t near, uint64_t reach,
                             uint64_t wanted)
{
    uint64_t page_mask = -(uint64_t)getpagesize();
    uint64_t low = MAX((near - MIN(near, reach) + AREA_MIN_SIZE) & page_mask, LOWEST_ADDRESS);
    uint64_t high = (near + reach - AREA_MIN_SIZE) & page_mask, gap = 0;
    struct room below = { 0 }, above = { 0 };
    ARRAY_EACH(const struct procfs_mapping, mapping, &maps->mappings) {
        uint64_t end = strcmp(mapping->path, "[stack]") == 0 ? gap + wanted : high;
        struct room room = top_of(MAX(gap, low), MIN(MIN(mapping->start, end), high), wanted);
        if (room.size && room.start < near)
            below = room;
        else if (!above.size)
            above = room;
        gap = mapping->end;
    }
    return below.size ? below : above;
}

struct outcome mappings_add_area(struct process *process, uint64_t near, uint64_t wanted)
{
    AUTO_MAPS struct procfs_maps maps = { 0 };
    TRY_OUTCOME(outcome_of(procfs_read_maps(process_live_tid(process), &maps)));
    wanted = MIN(roundup(wanted, (uint64_t)AREA_MIN_SIZE), AREA_MAX_SIZE);
    struct room room = find_room(&maps, near, window_reach(process->arch), wanted);
    if (!room.size)
        return outcome_of(error_new(ERROR_LIMIT, "no addresses are free within a jump's reach"));
    struct running_errand errand = { 0 };
    TRY_OUTCOME(begin_errand(process, AREA_NAME, &errand));
    AUTO_CLOSE int fd = -1;
    struct error *error = errand_create_file(&errand, room.size, &fd)
                              ?: map(&errand, &room.start, room.size, AREA_PROTECTION, AREA_FLAGS);
    errand_end(&errand);
    if (!error)
        areas_add(&process->space->areas, process->arch, room.start, room.start + room.size);
    return outcome_of(error);
}
