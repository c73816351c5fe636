/* A traced thread. The pointer is good until control returns to the event loop; keep the tid. */
#pragma once

#include "stub/control/event.h"

struct sleeper;
struct thread;

/* What the client wants of a thread. It runs when this says so and nothing holds it. Reporting an
 * event sets it to INTENT_STOP. */
enum intent {
    INTENT_STOP,
    INTENT_CONTINUE,
    INTENT_STEP,
};

struct resume {
    enum intent intent;
    int signal; /* To deliver; a reported signal that is not given here is dropped. */
    uint64_t range_start, range_end; /* A step goes on while the PC is in this range. */
};

/* Makes a thread go one instruction at a time without the client's knowing. */
struct step_observer {
    /* After each instruction; false ends the observation. */
    bool (*stepped)(struct step_observer *observer, struct thread *thread);
    /* The observation is over, for whatever reason. */
    void (*release)(struct step_observer *observer);
};

enum kernel_state {
    THREAD_RUNNING,
    THREAD_ASLEEP,   /* Left in a system call that a stop would disturb. It may wake and run on. */
    THREAD_ESCORTED, /* Likewise, but an earlier dwstub still traces it, and this one does not. */
    THREAD_STOPPING, /* A stop is on its way: it was interrupted, or is new. */
    THREAD_STALLED,  /* Likewise, but it is deep in the kernel and may not answer for long. */
    THREAD_STOPPED,
    THREAD_EXITING, /* Past its last stop. A leader stays so until the others have exited. */
};

/* How a thread is getting past a breakpoint whose owners have voted. */
enum pass {
    PASS_NONE,
    PASS_DETOUR,    /* Through a copy of the instruction. */
    PASS_STEP_OVER, /* With the trap lifted and the other threads held. */
    PASS_HARDWARE,  /* One step with its debug registers off. */
};

struct thread {
    /* For anyone to read. */
    pid_t tid;
    struct process *process;
    struct resume resume;
    struct event last_event; /* The last one reported, until the thread is resumed. */

    /* For the client to set: EVENT_CLONE and EVENT_THREAD_EXITED for this thread alone. */
    unsigned extra_events;

    /* Run control's. */
    pid_t group; /* Its process's pid, unless a bare clone() made it: see add_thread. */
    enum kernel_state state;
    struct sleeper *sleeper; /* What it was last seen asleep in, until it stops. */
    struct restart *restart; /* A system call that a stop has cut short. */
    bool unannounced;        /* Its parent's event has not been reported yet. */
    bool newborn;            /* Its first stop has not come yet. */
    bool in_group_stop;      /* Job control stopped it. */
    bool in_signal_stop;     /* A signal can be injected at this stop. */
    bool stepping;     /* It was resumed with a single step, which has not been seen to end. */
    pid_t vfork_child; /* Which it would wait for in the kernel, deaf to interrupts. */
    int64_t syscall;   /* Seen at entry, or -1. */
    enum event_kind owed_stop; /* EVENT_STOPPED or EVENT_INTERRUPTED, once asked for. */
    struct event pending;
    const struct breakpoint_ops *pending_voter; /* Who voted for a pending breakpoint event. */
    struct queued_signal *signals;
    struct journal_withheld *withheld_mask; /* Its own, while signals are blocked for one step. */
    struct regfile registers;
    struct step_observer *observer;
    struct atomic_step *atomic_step;
    struct atomic_retry *atomic_retry;
    struct edit *edit;        /* The client's changes to its registers. */
    uint64_t lifts_at_resume; /* Its space's count, when it was last resumed. */
    bool left_group_stop;     /* Only to take a trap; it has to go back. */
    struct call *calls;       /* That the client has made in it, innermost first. */

    bool voted;                            /* The owners at `voted_pc` have had this arrival. */
    bool voted_at_site, voted_in_hardware; /* Which of them. */
    uint64_t voted_pc;
    enum pass pass;
    const struct detour *detour;

    struct debug_slots *debug_slots;   /* As its debug registers hold them; NULL for none. */
    struct debug_slots *watched_early; /* Hit by an access that has yet to be made. */
    uint64_t settings_generation;      /* The process's, when the thread was last resumed. */

    struct thread *prev, *next;                 /* In the process, oldest first. */
    struct thread *pending_prev, *pending_next; /* With a pending event. */
    struct thread *changed_prev, *changed_next; /* For schedule() to look at. */
    UT_hash_handle hh;
};

/* Whether the client may know of it: it has been announced and has not exited. */
bool thread_is_visible(const struct thread *thread);

/* Whether read-only mode allows this; thread_resume checks it too. */
MUST_USE struct error *thread_check_resume(const struct thread *thread, struct resume resume);

/* Lets the thread run, from the loop's next turn. It passes a breakpoint that it has already hit
 * without hitting it again. A step that meets a signal reports it, quiet or not. */
MUST_USE struct error *thread_resume(struct thread *thread, struct resume resume);

/* Asks a resumed thread to stop: it reports EVENT_STOPPED, or an event that comes first. */
void thread_request_stop(struct thread *thread);

/* Stops a THREAD_ASLEEP after all, and does nothing to any other. */
void thread_stop_sleeper(struct thread *thread);

/* Whether it is running, or has just run, a function that the client called. */
bool thread_is_in_call(const struct thread *thread);

/* Makes the thread hit the breakpoint at its PC again when it resumes. */
void thread_forget_hit(struct thread *thread);

/* The reverse: it passes a software breakpoint at its PC as if it had hit it. */
void thread_skip_hit(struct thread *thread);

/* Replaces the observer; NULL ends the observation. From a `hit` callback, the first step is the
 * instruction under the breakpoint. */
void thread_observe_steps(struct thread *thread, struct step_observer *observer);

/* For reading only; NULL unless the thread is stopped. Register sets are fetched on first use. */
struct regfile *thread_registers(struct thread *thread);

/* 0 unless the thread is stopped. */
uint64_t thread_pc(struct thread *thread);
uint64_t thread_sp(struct thread *thread);
uint64_t thread_pointer(struct thread *thread);

/* Sets `count` registers, from number `first` on, to the values that lie end to end in `values`.
 * After an error all are as they were. */
MUST_USE struct error *thread_write_registers(struct thread *thread, unsigned first, unsigned count,
                                              const void *values);

/* The signal information of the thread's stop, in the host's layout. */
MUST_USE struct error *thread_read_siginfo(struct thread *thread, siginfo_t *info);
MUST_USE struct error *thread_write_siginfo(struct thread *thread, const siginfo_t *info);
