/* A traced process. The pointer is good until control returns to the event loop; keep the pid. */
#pragma once

#include "stub/control/thread.h"
#include "stub/guard/journal.h"
#include "stub/io/loop.h"
#include "stub/linux/spawn.h"

/* Work that ends on a later turn of the loop. The caller embeds it and keeps it until then. */
struct operation {
    /* Takes over `error`. `process` is NULL unless an attach or a launch succeeded. */
    void (*done)(struct operation *operation, struct process *process, struct error *error);
};

/* Holds every thread of a process without telling the client or changing any intent. */
struct pause {
    /* Called once, when all threads are stopped or stalled, or `process` has become NULL because
     * it ended or is being detached. */
    void (*ready)(struct pause *pause);

    struct process *process;
    struct control *control; /* While `ready` may still be called. */
    bool announced;
    struct pause *prev, *next;
};

enum phase {
    PHASE_LAUNCHING,
    PHASE_ATTACHING,
    PHASE_TRACED,
    PHASE_DETACHING,
    PHASE_ESCORTING, /* Detached, but for threads that are asleep or have a call to finish. */
    PHASE_KILLING,
};

/* What the client has done to memory since it last resumed a thread. See edit.h. */
struct edit_signs {
    uint64_t entry_point; /* 0 until it is needed. */
    bool pad_was_read;
    bool call_was_announced;
    uint64_t last_written; /* 0 once it has been taken as a sign. */
    struct small_write small_write;
};

struct process { /* For anyone to read. */
    struct control *control;
    pid_t pid;
    const struct arch *arch; /* These two change at an exec. */
    const struct reg_layout *layout;
    uint64_t image_id; /* Differs for each process, and after each exec. */
    bool attached;     /* Rather than launched; a child is as its parent. */
    bool outlives_dwstub;

    /* Run control's. */
    enum phase phase;
    bool hidden; /* Traced only because it shares memory that has traps. */
    bool is_our_child;
    bool layout_is_guessed; /* No thread had stopped yet to say. */
    pid_t vfork_parent;     /* The thread that waits for this process to exec or exit. */
    struct space *space;
    struct thread *threads;
    size_t unsettled; /* Threads that run or may yet stop. */
    struct operation *operation;
    struct error *failure; /* Why an attach is being undone. */
    struct spawned spawned;
    struct pause *pauses;
    struct edit_signs edit_signs;
    uint64_t escorted_since_ns;
    struct breakpoint *watchpoints; /* With the hardware breakpoints. */
    struct debug_slots debug_slots;
    uint64_t settings_generation; /* Grows when running threads must stop to take a change. */
    bool catches_syscalls;
    UT_array caught_syscalls; /* uint64_t; empty for all */
    struct journal_process *journal_entry;
    struct process *prev, *next;
};

/* Whether the client may know of it: it is traced and has been announced. */
bool process_is_visible(const struct process *process);

/* The first visible thread after `thread`, or the first of all for NULL; NULL at the end. */
struct thread *process_next_thread(const struct process *process, const struct thread *thread);

#define FOR_EACH_THREAD(thread, process)                                     \
    for (struct thread *thread = process_next_thread(process, NULL); thread; \
         thread = process_next_thread(process, thread))

/* Whether nothing is on its way: every thread is stopped, stalled or left asleep, and it is not
 * exiting. */
bool process_is_settled(const struct process *process);

/* Whether a detach or a kill has begun. */
static inline bool process_is_ending(const struct process *process)
{
    return process->phase > PHASE_TRACED;
}

/* The id of a thread that has not exited, for /proc. */
pid_t process_live_tid(const struct process *process);

/* Reads memory without dwstub's traps, whether or not threads run. Returns how many leading bytes
 * it could read. */
size_t process_read_memory(struct process *process, uint64_t address, void *bytes, size_t size);

/* Writes memory, keeping the traps. A write that cannot be done whole changes nothing. */
MUST_USE struct error *process_write_memory(struct process *process, uint64_t address,
                                            const void *bytes, size_t size);

/* The client's next write of a register begins a function call, and is undone if it is lost. */
void process_expect_call(struct process *process);

/* Reads a process's memory from another thread of dwstub, hiding the traps that it had when the
 * reader was made. It stays usable, though its reads may fail, after the process has gone. */
struct memory_reader *process_open_reader(struct process *process);
size_t memory_reader_read(struct memory_reader *reader, uint64_t address, void *bytes, size_t size);
void memory_reader_free(struct memory_reader *reader);

/* Reports entries to and returns from the `count` system calls given, or all where `count` is 0. */
void process_catch_syscalls(struct process *process, bool enabled, const uint64_t *numbers,
                            size_t count);

/* Resumes every thread whose intent is to stop, passing on any signal that it reported. */
void process_continue(struct process *process);

void process_pause(struct process *process, struct pause *pause);

/* Lets the threads go on, before it returns. Also cancels a pause that is not ready yet. */
void pause_end(struct pause *pause);

/* Lifts all traps, clears debug registers, passes on pending signals and lets go. If the threads
 * are stopped, they are running again when it returns. A thread that is in the middle of a client's
 * function, or of a system call that a stop cut short, stays traced until that is over. `operation`
 * may be NULL. */
void process_detach(struct process *process, struct operation *operation);

/* No exit event is reported. `operation` may be NULL. */
MUST_USE struct error *process_kill(struct process *process, struct operation *operation);
