/* One moment of a process, as plain data: its threads' registers, its mappings, and copies of the
 * memory that had to be saved before it ran on. Other memory is read from the process when it is
 * asked for. Any one thread of dwstub may have it; take.h fills it in from run control. */
#pragma once

#include "arch/activity.h"
#include "dwarf/span.h"
#include "dwarf/view.h"
#include "stub/linux/procfs.h"

struct snapshot_thread {
    pid_t tid;
    pid_t inner_tid;          /* As in struct view_thread. */
    struct regfile registers; /* Without a layout if it has none. */
    uint64_t thread_pointer;
    char *name;              /* Raw bytes from the target; NULL if unknown. */
    const char *unavailable; /* Why it has no registers, or NULL. */
    int signal;              /* The signal that is ending the process, or 0. */
    uint8_t *signal_info;    /* Its siginfo_t in the target's layout, or NULL. */
    void *fetcher;           /* For registers.fetch. */
    struct activity activity;
};

struct snapshot_copy {
    struct span span;
    uint8_t *bytes;
};

/* Is told of what is read from the process. */
struct snapshot_observer {
    void (*read)(struct snapshot_observer *observer, uint64_t address, size_t size);
};

struct snapshot {
    pid_t pid;
    pid_t live_tid; /* A thread that has not exited, for /proc. */
    const struct arch *arch;
    const struct reg_layout *layout;
    uint64_t image_id; /* As in struct process. */
    struct procfs_maps maps;
    struct buffer auxv;

    UT_array threads; /* struct snapshot_thread; the main one first, then by id */
    UT_array copies;  /* struct snapshot_copy, by address */
    size_t copied_size;
    size_t max_stack;      /* To copy of each thread; 0 for the default. */
    uint64_t copied_at_ns; /* On the monotonic clock, if the process has run on since; else 0. */
    bool has_sleepers;     /* Threads that were left asleep, and may wake. */
    bool has_lost_memory;  /* A read has failed, as the process has since exited or called exec. */

    struct snapshot_observer *observer; /* May be NULL. */
    struct memory_reader *memory;
    struct cached_page **pages;
    uint64_t page_generation;
};

/* It has no threads, and no memory to read. */
struct snapshot snapshot_empty(pid_t pid);

/* Reads the mappings, and the auxiliary vector if it is missing. An error keeps the old ones. */
MUST_USE struct error *snapshot_read_maps(struct snapshot *snapshot);

void snapshot_sort_threads(struct snapshot *snapshot);

void snapshot_thread_free(struct snapshot_thread *thread);

/* 0 if it is unknown. */
uint64_t snapshot_thread_pc(struct snapshot_thread *thread);

/* Among threads that are in order; NULL if there is none. */
struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid);

static inline size_t snapshot_thread_index(const struct snapshot *snapshot,
                                           const struct snapshot_thread *thread)
{
    return (size_t)(thread - ARRAY_AT(const struct snapshot_thread, &snapshot->threads, 0));
}

/* Reads from the copies, and the rest from the process. Sets *is_live if what it read there may
 * have changed since the copies were made. */
size_t snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size,
                     bool *is_live);

/* The same, but only so many leading bytes as are all live, or all not. */
size_t snapshot_read_some(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size,
                          bool *is_live);

bool snapshot_has_copied(const struct snapshot *snapshot, uint64_t address);

/* What was not copied will be read from the process anew. */
void snapshot_forget_pages(struct snapshot *snapshot);

/* Drops the copies from this index on. */
void snapshot_drop_copies(struct snapshot *snapshot, unsigned first);

/* Drops the threads and all copies. */
void snapshot_clear(struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);
