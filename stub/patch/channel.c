#include "stub/patch/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"

struct ready_slot {
    uint32_t age; /* In tickets, times four. */
    unsigned slot;
};

struct channel {
    struct shared *shared;
    ino_t inode;
    atomic_uint users;
    struct channel_reader *reader; /* NULL once it is closed. */

    /* The thread that beats. */
    pthread_t thread;
    sem_t has_started;
    struct loop *readers_loop;
    struct loop_task task;
    atomic_bool is_posted, is_abandoned;
    struct robust_list_head robust_head;
    struct robust_list robust_entry;

    /* The reader's. */
    atomic_bool is_taken[SLOT_COUNT]; /* Its thread still waits, or has yet to be let go. */
    struct ready_slot round[SLOT_COUNT];
    size_t round_size, round_next;
    uint64_t busy_at_ns;
};

static void futex(_Atomic uint32_t *word, int operation, uint32_t value,
                  const struct timespec *time)
{
    syscall(SYS_futex, word, operation, value, time);
}

static void leave(struct channel *channel)
{
    if (--channel->users > 0)
        return;
    /* The target keeps the mapping, but need not keep the pages, or the secrets in them. */
    madvise(channel->shared->slots, sizeof channel->shared->slots, MADV_REMOVE);
    munmap(channel->shared, sizeof *channel->shared);
    free(channel);
}

static void ring(struct channel *channel)
{
    channel->shared->doorbell++;
    futex(&channel->shared->doorbell, FUTEX_WAKE, 1, NULL);
}

static bool has_ready_slot(const struct channel *channel)
{
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (channel->shared->states[slot] & SLOT_READY && !channel->is_taken[slot])
            return true;
    }
    return false;
}

/* The reader stays awake for a moment, since waking it takes longer than a hit. */
static void tell_reader(struct loop_task *task)
{
    struct channel *channel = CONTAINER_OF(task, struct channel, task);
    channel->shared->is_listening = true;
    if (channel->reader)
        channel->reader->has_records(channel->reader);
    if (channel->reader && clock_ns(CLOCK_MONOTONIC) - channel->busy_at_ns < LOOP_SPIN_NS) {
        sched_yield();
        loop_post(channel->readers_loop, task);
        return;
    }
    channel->shared->is_listening = false;
    channel->is_posted = false;
    if (has_ready_slot(channel))
        ring(channel);
    leave(channel);
}

static void become_owner(struct channel *channel)
{
    channel->robust_entry.next = &channel->robust_head.list;
    channel->robust_head = (struct robust_list_head){
        .list.next = &channel->robust_entry,
        .futex_offset = (char *)&channel->shared->sign.owner - (char *)&channel->robust_entry,
    };
    if (syscall(SYS_set_robust_list, &channel->robust_head, sizeof channel->robust_head) == 0)
        channel->shared->sign.owner = (uint32_t)gettid();
    sem_post(&channel->has_started);
}

static void *beat(void *argument)
{
    static const struct timespec slow = { .tv_nsec = NS_PER_US * TICK_US * LONG_NAP_TICKS };
    static const struct timespec quick = { .tv_nsec = NS_PER_US * TICK_US };
    struct channel *channel = argument;
    struct shared *shared = channel->shared;
    become_owner(channel);
    while (!channel->is_abandoned) {
        uint32_t rung = shared->doorbell;
        shared->beat++;
        if (!channel->is_posted && has_ready_slot(channel) &&
            !atomic_exchange(&channel->is_posted, true)) {
            channel->users++;
            loop_post(channel->readers_loop, &channel->task);
        }
        if (!channel->is_abandoned) /* A quiet thread cannot ring. */
            futex(&shared->doorbell, FUTEX_WAIT, rung, shared->is_quiet ? &quick : &slow);
    }
    shared->sign.owner = 0;
    return NULL;
}

static struct error *start_beating(struct channel *channel)
{
    sem_init(&channel->has_started, 0, 0);
    if (!start_thread(&channel->thread, beat, channel))
        return error_system(errno, "cannot start a thread");
    while (sem_wait(&channel->has_started) != 0)
        continue;
    if (channel->shared->sign.owner)
        return NULL;
    channel_abandon(channel);
    return error_new(ERROR_UNSUPPORTED, "the kernel has no robust futexes");
}

/* The pages are allocated here, so that a hit cannot fail for want of one. */
struct error *channel_open(int fd, uint32_t first_ticket, struct channel_reader *reader,
                           struct channel **opened)
{
    int errnum = posix_fallocate(fd, CHANNEL_PRIVATE_SIZE, offsetof(struct shared, gates));
    struct shared *shared = errnum ? MAP_FAILED
                                   : mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                                          fd, CHANNEL_PRIVATE_SIZE);
    if (shared == MAP_FAILED)
        return error_system(errnum ?: errno, "cannot map the memory to share");
    shared->short_nap.tv_nsec = NS_PER_US * TICK_US * SHORT_NAP_TICKS;
    shared->long_nap.tv_nsec = NS_PER_US * TICK_US * LONG_NAP_TICKS;
    shared->next_ticket = first_ticket;
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){ shared, .users = 1, .reader = reader, .readers_loop = reader->loop,
                                 .task.run = tell_reader };
    struct stat status;
    channel->inode = fstat(fd, &status) == 0 ? status.st_ino : 0;
    struct error *error = start_beating(channel);
    if (error)
        leave(TAKE(channel));
    *opened = channel;
    return error;
}

struct shared *channel_shared(struct channel *channel)
{
    return channel->shared;
}

ino_t channel_inode(const struct channel *channel)
{
    return channel->inode;
}

void channel_abandon(struct channel *channel)
{
    if (atomic_exchange(&channel->is_abandoned, true))
        return;
    ring(channel);
    pthread_join(channel->thread, NULL);
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    channel_abandon(channel);
    channel->reader = NULL;
    leave(channel);
}

static int compare_ages(const void *first, const void *second)
{
    uint32_t a = ((const struct ready_slot *)first)->age;
    uint32_t b = ((const struct ready_slot *)second)->age;
    return (a < b) - (a > b);
}

/* Only tickets from before the look count: whatever was complete before such a one began is then
 * sure to be seen too. */
static void begin_round(struct channel *channel)
{
    const struct shared *shared = channel->shared;
    uint32_t limit = shared->next_ticket;
    channel->round_size = channel->round_next = 0;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        uint32_t state = atomic_load_explicit(&shared->states[slot], memory_order_relaxed);
        if (!state || channel->is_taken[slot])
            continue;
        uint32_t age = (limit << 2) - (state & ~(uint32_t)SLOT_STATE_MASK);
        if ((state & SLOT_STATE_MASK) >= SLOT_READY && (int32_t)age > 0)
            channel->round[channel->round_size++] = (struct ready_slot){ age, slot };
    }
    qsort(channel->round, channel->round_size, sizeof *channel->round, compare_ages);
}

static struct taken_record *take(struct channel *channel, unsigned slot)
{
    uint32_t state = channel->shared->states[slot];
    const struct record *record = &channel->shared->slots[slot];
    struct taken_record *taken = aligned_alloc(alignof(struct taken_record), sizeof *taken);
    if (!taken)
        xmalloc_failed(sizeof *taken);
    memcpy(&taken->record, record, offsetof(struct record, pieces));
    taken->record.used = MIN(taken->record.used, (uint32_t)RECORD_ROOM);
    memcpy(taken->record.pieces, record->pieces, taken->record.used);
    taken->channel = channel;
    taken->slot = slot;
    taken->waiting_state = (state & SLOT_STATE_MASK) == SLOT_WAITING ? state : 0;
    channel->users++;
    if (taken->waiting_state)
        channel->is_taken[slot] = true;
    else
        channel->shared->states[slot] = 0;
    return taken;
}

struct taken_record *channel_take(struct channel *channel)
{
    if (!channel->round_size)
        begin_round(channel);
    if (channel->round_next < channel->round_size)
        return take(channel, channel->round[channel->round_next++].slot);
    if (channel->round_size)
        channel->busy_at_ns = clock_ns(CLOCK_MONOTONIC);
    channel->round_size = 0;
    return NULL;
}

uint64_t channel_lost(const struct channel *channel)
{
    uint64_t lost = channel->shared->lost;
    for (unsigned slot = 0; channel->is_abandoned && slot < SLOT_COUNT; slot++)
        lost += channel->shared->states[slot] && !channel->is_taken[slot];
    return lost;
}

bool record_still_waits(const struct taken_record *taken)
{
    atomic_thread_fence(memory_order_seq_cst);
    return taken->waiting_state &&
           taken->channel->shared->states[taken->slot] == taken->waiting_state;
}

void record_let_go(struct taken_record *taken)
{
    struct channel *channel = taken->channel;
    _Atomic uint32_t *state = &channel->shared->states[taken->slot];
    uint32_t waiting = taken->waiting_state, given_up = waiting - SLOT_WAITING + SLOT_READY;
    if (!waiting || !(atomic_compare_exchange_strong(state, &waiting, 0) ||
                      atomic_compare_exchange_strong(state, &given_up, 0)))
        return;
    channel->is_taken[taken->slot] = false;
    futex(state, FUTEX_WAKE, INT_MAX, NULL);
}

void record_free(struct taken_record *taken)
{
    record_let_go(taken);
    leave(taken->channel);
    free(taken);
}

/* Memory is readable by whole pages. */
static bool is_in_failed_page(struct piece_head piece, uint64_t offset)
{
    uint64_t page = (uint64_t)getpagesize();
    return piece.size < piece.wanted &&
           (piece.address + offset) / page == (piece.address + piece.size) / page;
}

bool record_read(const struct record *record, const struct arch *arch, uint64_t address,
                 void *bytes, size_t *size)
{
    struct piece_head piece;
    for (size_t at = 0; at + sizeof piece <= record->used;
         at += roundup((size_t)piece.wanted, 8U)) {
        memcpy(&piece, record->pieces + at, sizeof piece);
        at += sizeof piece;
        uint64_t offset = address - arch_untag(arch, piece.address);
        if (piece.wanted > record->used - at || piece.size > piece.wanted)
            break;
        if (offset < piece.size || is_in_failed_page(piece, offset)) {
            offset = MIN(offset, piece.size);
            *size = MIN(*size, piece.size - offset);
            memcpy(bytes, record->pieces + at + offset, *size);
            return true;
        }
        if (offset)
            *size = MIN(*size, -offset);
    }
    return false;
}
