/* A program being inspected, whatever it was made from: a core, a snapshot of a live process, or a
 * process under run control. It belongs to one thread at a time. */
#pragma once

#include "dwarf/unwind/frame.h"

struct process;
struct thread;

struct target_thread {
    struct view_thread thread;
    char *name;              /* Raw bytes from the target; NULL if unknown. */
    const char *unavailable; /* Why it has no registers, or NULL. */
    int signal;              /* The signal that a core was dumped for, or 0. */
};

struct target {
    pid_t pid;
    struct view *view;
    struct modules *modules;
    UT_array threads;  /* struct target_thread; the main thread first */
    pid_t default_tid; /* The thread that a command means when it names none. */

    bool was_paused; /* A snapshot stopped the process, for `pause_ns`. */
    uint64_t pause_ns;
    uint64_t held_since_ns; /* On the monotonic clock, if it is being held still; else 0. */

    void (*destroy)(struct target *target);
};

/* `executable` may be NULL where the core names it. */
MUST_USE struct error *target_open_core(const char *path, const char *executable,
                                        const struct file_search *search, struct target **target);

enum hold {
    HOLD_NONE,
    HOLD_AWAKE, /* Keep the process stopped until the target is freed, but for its sleepers. */
    HOLD_ALL,
};

struct snapshot_options {
    pid_t only_tid; /* Copy this thread alone; 0 for all. */
    enum hold hold;
};

/* Attaches to `pid`, copies its threads' registers and stacks, and lets it go. A thread whose
 * system call a stop would disturb is left asleep, and has few registers. Other memory is read from
 * the running process, and counts in view->live_reads. It calls guard_start, and so is for a
 * command line that has no thread or loop yet. */
MUST_USE struct error *target_snapshot(pid_t pid, const struct snapshot_options *options,
                                       const struct file_search *search, struct target **target);

/* Replaces a snapshot by a new one, keeping what its modules have cached. */
MUST_USE struct error *target_snapshot_again(struct target *target,
                                             const struct snapshot_options *options);

/* For a snapshot that holds: if a thread that was left asleep could have changed memory, makes it
 * be read anew, and is true. */
bool target_forget_memory(struct target *target);

/* A target that reads a process under run control directly, on the event loop's thread. It starts
 * with the modules that are mapped now and with no threads. Keep it for as long as the process
 * runs the same program, so that what its modules have cached is kept. */
MUST_USE struct error *target_for_process(struct process *process, const struct file_search *search,
                                          struct target **target);

/* The same in two steps, so that files can be read before the process is traced. Any thread may
 * take the first, which finds no modules in a process that it may not look at. */
struct target *target_before_attach(pid_t pid, const struct file_search *search);
MUST_USE struct error *target_bind_process(struct target *target, struct process *process);

/* For such a target: notices libraries that came or went. */
MUST_USE struct error *target_refresh_modules(struct target *target);

/* For such a target: lists the threads anew. Those that are stopped have registers, until they are
 * resumed. */
void target_refresh_threads(struct target *target);

/* For such a target: the stack of a stopped thread, for the caller to free before it is resumed. */
struct stack *target_stack_of(const struct target *target, struct thread *thread);

/* Accepts NULL. */
void target_free(struct target *target);

static inline void cleanup_target(struct target **target)
{
    target_free(*target);
}

#define AUTO_TARGET CLEANUP(cleanup_target)

/* The thread `tid`, or the default one for 0. */
MUST_USE struct error *target_find_thread(struct target *target, pid_t tid,
                                          struct target_thread **thread);

/* The thread's stack, for the caller to free. */
struct stack *target_stack(struct target *target, const struct target_thread *thread);

/* For the kinds of target: emptying the list of threads, and putting it in order. */
void target_clear_threads(struct target *target);
void target_sort_threads(struct target *target);
