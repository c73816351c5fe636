#include "stub/session/waits.h"

#include <linux/futex.h>

#include "base/alloc.h"

enum {
    LIBRARY_MAX_FRAMES = 10, /* From the system call out to the function that the program called. */
    MAX_TID = 1 << 22,
    RECORD_MAX_SIZE = 4096, /* Of a C library's record of a thread, beside its thread pointer. */
    MUSL_RECORD_SIZE = 256,

    /* glibc's pthread_mutex_t */
    MUTEX_CONTENDED = 2,
    MUTEX_OWNER_OFFSET = 8,
    MUTEX_KIND_ROBUST = 0x10,
    MUTEX_KIND_INHERITS = 0x20,
    MUTEX_KIND_MASK = 0x3ff,

    /* glibc's pthread_rwlock_t. It has two futexes, and bit 1 of each says that it has waiters. */
    RWLOCK_PHASE_OFFSET = 8,
    RWLOCK_WRITERS_OFFSET = 12,
    RWLOCK_WITH_READERS = 2,
    RWLOCK_WITH_WRITER = 3,

    /* musl's pthread_mutex_t */
    MUSL_LOCK_OFFSET = 4,
    MUSL_TYPE_INHERITS = 8,
    MUSL_TYPE_MASK = 15,
};

/* A thread in a futex wait. */
struct waiter {
    struct program *program;
    const struct activity *activity;
    struct stack *stack;
    uint64_t address;
    uint32_t expected;
    bool is_64_bit;
};

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[] = {
        [WAIT_FOR_FUTEX] = "futex",
        [WAIT_FOR_MUTEX] = "mutex",
        [WAIT_FOR_RWLOCK] = "rwlock",
        [WAIT_FOR_JOIN] = "join",
    };
    return names[kind];
}

/* `offset` is from the futex. */
static uint32_t field(const struct waiter *waiter, int offset)
{
    return (uint32_t)load_le(waiter->activity->futex + FUTEX_BYTES_BEFORE + offset, 4);
}

/* Whether a function of the library that made the call has this in its name. */
static bool is_inside(const struct waiter *waiter, const char *part)
{
    const struct frame *first = stack_frame(waiter->stack, 0), *frame;
    for (size_t i = 0; i < LIBRARY_MAX_FRAMES && (frame = stack_frame(waiter->stack, i)); i++) {
        if (frame->module && !strcmp(module_path(frame->module), "[vdso]"))
            first = stack_frame(waiter->stack, i + 1); /* i386 makes its calls there. */
        else if (frame->module == first->module && frame->function && strstr(frame->function, part))
            return true;
    }
    return false;
}

static bool is_in_musl(const struct waiter *waiter)
{
    const struct frame *frame = stack_frame(waiter->stack, 0);
    return is_inside(waiter, "__timedwait") ||
           (frame && frame->module && strstr(module_path(frame->module), "musl"));
}

static pid_t inner_id(const struct snapshot_thread *thread)
{
    return thread->inner_tid ?: thread->tid;
}

/* Libraries record ids as the process's own pid namespace has them. */
static const struct snapshot_thread *thread_called(const struct waiter *waiter, uint32_t id)
{
    const struct snapshot *snapshot = &waiter->program->snapshot;
    const struct snapshot_thread *same = snapshot_find_thread(snapshot, (pid_t)id);
    if (same && inner_id(same) == same->tid)
        return same;
    ARRAY_EACH(const struct snapshot_thread, thread, &snapshot->threads) {
        if (inner_id(thread) == (pid_t)id)
            return thread;
    }
    return NULL;
}

struct id_search {
    pid_t inner, found;
};

static void try_id(void *context, pid_t tid)
{
    struct id_search *search = context;
    struct procfs_status status;
    if (!search->found && procfs_read_status(tid, &status) && status.inner_tid == search->inner)
        search->found = tid;
}

static pid_t owner_called(const struct waiter *waiter, uint32_t id)
{
    if (id == 0 || id > MAX_TID)
        return 0;
    const struct snapshot_thread *thread = thread_called(waiter, id);
    if (thread)
        return thread->tid;
    const struct view_thread *own = &waiter->stack->thread;
    if (!own->inner_tid || own->inner_tid == own->tid)
        return (pid_t)id;
    struct id_search search = { .inner = (pid_t)id };
    if (!waiter->program->core && utarray_len(&waiter->program->snapshot.threads) == 1)
        procfs_each_thread(waiter->program->pid, try_id, &search); /* One was asked for. */
    return search.found;
}

static bool is_near(uint64_t first, uint64_t second, uint64_t distance)
{
    return first - second + distance < 2 * distance;
}

/* In glibc's record of a thread, the id is followed by a list that points to itself while empty. */
static bool is_id_in_record(const struct waiter *waiter)
{
    const struct snapshot_thread *thread = thread_called(waiter, waiter->expected);
    if (thread && is_near(thread->thread_pointer, waiter->address, RECORD_MAX_SIZE))
        return true;
    size_t word = waiter->is_64_bit ? 8 : 4;
    for (size_t at = word; at <= 4 * word; at += word) {
        if (load_le(waiter->activity->futex + FUTEX_BYTES_BEFORE + at, word) ==
            waiter->address + at)
            return true;
    }
    return false;
}

static bool as_glibc_join(const struct waiter *waiter, struct wait *wait)
{
    if (waiter->activity->call.arguments[1] & FUTEX_PRIVATE_FLAG || !waiter->expected ||
        waiter->expected > MAX_TID || field(waiter, 0) != waiter->expected ||
        !is_id_in_record(waiter))
        return false;
    wait->kind = WAIT_FOR_JOIN;
    wait->owner = owner_called(waiter, waiter->expected);
    return true;
}

static uint32_t glibc_kind(const struct waiter *waiter)
{
    return field(waiter, waiter->is_64_bit ? 16 : 12);
}

/* A stripped library has no names for the functions that wait. Then the memory must look like a
 * mutex that a thread of this process holds. */
static bool as_glibc_mutex(const struct waiter *waiter, struct wait *wait)
{
    uint32_t users = field(waiter, waiter->is_64_bit ? 12 : 16);
    uint32_t kind = glibc_kind(waiter);
    bool is_robust = kind & MUTEX_KIND_ROBUST && waiter->expected & FUTEX_WAITERS;
    uint32_t owner =
        is_robust ? field(waiter, 0) & FUTEX_TID_MASK : field(waiter, MUTEX_OWNER_OFFSET);
    if ((!is_robust && waiter->expected != MUTEX_CONTENDED) || kind > MUTEX_KIND_MASK)
        return false;
    if (!is_inside(waiter, "pthread_mutex")) {
        struct frame *first = stack_frame(waiter->stack, 0);
        if (!first || (first->function && !strstr(first->function, "vsyscall")) || !users ||
            !thread_called(waiter, owner))
            return false;
    }
    wait->kind = WAIT_FOR_MUTEX;
    wait->owner = field(waiter, 0) ? owner_called(waiter, owner) : 0;
    return true;
}

/* Only a writer is recorded. */
static bool as_glibc_rwlock(const struct waiter *waiter, struct wait *wait)
{
    if (!is_inside(waiter, "pthread_rwlock"))
        return false;
    int offset = 0; /* Readers that yield to a writer wait on the count, which comes first. */
    if (waiter->expected == RWLOCK_WITH_WRITER && is_inside(waiter, "wrlock"))
        offset = RWLOCK_WRITERS_OFFSET;
    else if (waiter->expected == RWLOCK_WITH_WRITER || waiter->expected == RWLOCK_WITH_READERS)
        offset = RWLOCK_PHASE_OFFSET;
    wait->kind = WAIT_FOR_RWLOCK;
    wait->address -= (uint64_t)offset;
    wait->owner = owner_called(waiter, field(waiter, (waiter->is_64_bit ? 24 : 28) - offset));
    return true;
}

static void as_in_musl(const struct waiter *waiter, struct wait *wait)
{
    if (is_inside(waiter, "pthread_mutex")) {
        wait->kind = WAIT_FOR_MUTEX;
        wait->address -= MUSL_LOCK_OFFSET;
        if (field(waiter, -MUSL_LOCK_OFFSET) & MUSL_TYPE_MASK) /* A normal one has no owner. */
            wait->owner = owner_called(waiter, field(waiter, 0) & FUTEX_TID_MASK);
    } else if (is_inside(waiter, "pthread_rwlock")) {
        wait->kind = WAIT_FOR_RWLOCK;
    } else {
        ARRAY_EACH(const struct snapshot_thread, thread, &waiter->program->snapshot.threads) {
            if (thread->tid != waiter->stack->thread.tid &&
                is_near(thread->thread_pointer, waiter->address, MUSL_RECORD_SIZE) &&
                is_inside(waiter, "join")) {
                wait->kind = WAIT_FOR_JOIN;
                wait->owner = thread->tid;
            }
        }
    }
}

struct wait wait_of(struct program *program, const struct snapshot_thread *thread,
                    struct stack *stack)
{
    const struct arch *arch = program->view->arch;
    const uint64_t *arguments = thread->activity.call.arguments;
    if (!activity_is_in_futex(&thread->activity, arch))
        return (struct wait){ .kind = WAIT_FOR_NOTHING };
    struct waiter waiter = { program,
                             &thread->activity,
                             stack,
                             arch_untag(arch, arguments[0]),
                             (uint32_t)arguments[2],
                             arch->address_size == 8 };
    struct wait wait = { WAIT_FOR_FUTEX, waiter.address, .has_timeout = arguments[3] != 0 };
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) { /* The kernel fixes the format. */
        wait.kind = WAIT_FOR_MUTEX;
        bool is_musls = field(&waiter, -MUSL_LOCK_OFFSET) & MUSL_TYPE_INHERITS &&
                        !(glibc_kind(&waiter) & MUTEX_KIND_INHERITS);
        wait.address -= is_musls ? MUSL_LOCK_OFFSET : 0;
        wait.owner = owner_called(&waiter, field(&waiter, 0) & FUTEX_TID_MASK);
    } else if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
        wait.kind = command == FUTEX_WAIT_REQUEUE_PI ? WAIT_FOR_FUTEX : WAIT_FOR_NOTHING;
    } else if (is_in_musl(&waiter)) {
        as_in_musl(&waiter, &wait);
    } else if (!as_glibc_join(&waiter, &wait) && !as_glibc_rwlock(&waiter, &wait)) {
        as_glibc_mutex(&waiter, &wait);
    }
    return wait;
}

static size_t owner_index(const struct snapshot *snapshot, const struct wait *wait)
{
    const struct snapshot_thread *owner =
        wait->owner && !wait->has_timeout ? snapshot_find_thread(snapshot, wait->owner) : NULL;
    return owner ? snapshot_thread_index(snapshot, owner) : WAIT_CYCLE_END;
}

void waits_find_cycles(const struct snapshot *snapshot, const struct wait *waits, UT_array *cycles)
{
    size_t count = utarray_len(&snapshot->threads);
    AUTO_FREE size_t *walk_that_came = xcalloc(count, sizeof(size_t));
    for (size_t walk = 1; walk <= count; walk++) {
        size_t at = walk - 1;
        for (; at != WAIT_CYCLE_END && !walk_that_came[at]; at = owner_index(snapshot, &waits[at]))
            walk_that_came[at] = walk;
        if (at == WAIT_CYCLE_END || walk_that_came[at] != walk)
            continue;
        size_t member = at;
        do {
            utarray_push_back(cycles, &member);
            member = owner_index(snapshot, &waits[member]);
        } while (member != at);
        member = WAIT_CYCLE_END;
        utarray_push_back(cycles, &member);
    }
}
