/* What run control knows: its threads, its processes and itself. This is data alone; each other
 * header in this folder has the functions of one file. A pointer to a thread or a process is good
 * until control returns to the event loop; keep its id. */
#pragma once

#include "stub/control/event.h"
#include "stub/guard/journal.h"
#include "stub/io/loop.h"
#include "stub/linux/ptrace.h"
#include "stub/linux/spawn.h"

struct agent_target;
struct breakpoint;
struct thread;

/* Whoever wants a breakpoint or a watchpoint embeds one in an object of its own: see breakpoint.h.
 */
struct breakpoint_ops {
    /* Called exactly once each time that a thread arrives, with that thread stopped and, for a
     * breakpoint, its PC at the address. True stops it with EVENT_BREAKPOINT. Other threads may be
     * running. It may insert and remove breakpoints, this one included. */
    bool (*hit)(struct breakpoint *breakpoint, struct thread *thread);

    /* Called when the breakpoint has left the program, by breakpoint_remove or because of an
     * exec, exit or detach. It frees the owner's object, if need be. May be NULL. */
    void (*release)(struct breakpoint *breakpoint);

    /* A new breakpoint like this one for the child of a reported fork, not yet inserted. Where
     * this is NULL, children do not get one. */
    struct breakpoint *(*inherit)(const struct breakpoint *breakpoint);

    /* If `hit` does nothing where all of some conditions are false: appends those, as a run of
     * agent programs, and is true. A jump may then test them in the program. May be NULL. */
    bool (*add_conditions)(const struct breakpoint *breakpoint, struct buffer *programs);

    /* If `hit` never stops a thread, and only reads it: appends programs that trace the memory
     * which it reads, and is true. `replay` may then come in its place, later, with a target that
     * has that memory. Both may be NULL. */
    bool (*add_collection)(const struct breakpoint *breakpoint, struct buffer *programs);
    void (*replay)(struct breakpoint *breakpoint, struct agent_target *target);

    bool outlasts_detach; /* Its owner is run control, which keeps the thread that needs it. */
};

struct breakpoint {
    const struct breakpoint_ops *ops;
    enum breakpoint_type type;
    uint64_t address; /* Without the Thumb bit. */
    uint64_t size;    /* Bytes watched. For a breakpoint the trap's kind, or 0 for the default. */

    /* Run control's. */
    struct site *site;       /* Software breakpoints belong to an address space. */
    struct process *process; /* The others belong to a process. */
    struct breakpoint *prev, *next;
    uint64_t last_vote;
};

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

enum kernel_state {
    THREAD_RUNNING,
    THREAD_ASLEEP,   /* Left in a system call that a stop would disturb. It may wake and run on. */
    THREAD_ESCORTED, /* Likewise, but an earlier dwstub still traces it, and this one does not. */
    THREAD_STOPPING, /* A stop is on its way: it was interrupted, or is new. */
    THREAD_STALLED,  /* Likewise, but it is deep in the kernel and may not answer for long. */
    THREAD_STOPPED,
    THREAD_EXITING, /* Past its last stop. A leader stays so until the others have exited. */
};

/* The kind of a thread's latest stop, which decides how it can be resumed. */
enum stop_place {
    IN_OTHER_STOP,
    IN_SIGNAL_STOP, /* Only here does the kernel take a signal to deliver. */
    IN_GROUP_STOP,  /* Job control stopped it. */

    /* It is entering a system call. An interrupt that has been sent, and a detach, will still cut
     * that call short. */
    IN_ENTRY_STOP,
    IN_INTERRUPTED_ENTRY_STOP,
};

/* How the client learns of a new thread. */
enum announcement {
    ANNOUNCED,
    ANNOUNCE_BY_PARENT,     /* Until its parent's event is reported, it is held and not visible. */
    ANNOUNCE_AT_FIRST_STOP, /* By EVENT_THREAD_STARTED, if the policy asks for that. */
};

/* Who has been asked whether a thread is to stop where it has arrived. One arrival can trap twice,
 * at a site and by a debug register, and each asks its owners once. */
enum votes {
    VOTED_NOWHERE = 0,
    VOTED_AT_SITE = 1,
    VOTED_IN_HARDWARE = 2,
    VOTED_IN_BOTH = VOTED_AT_SITE | VOTED_IN_HARDWARE,
};

struct arrival {
    uint64_t pc;
    enum votes votes;
};

/* Votes that have been put off. */
struct verdicts {
    unsigned count;
    uint64_t ticket; /* Tells this stop from the thread's others. */
};

/* How a thread is getting past a breakpoint whose owners have voted. */
struct pass {
    enum pass_way {
        PASS_NONE,
        PASS_DETOUR,    /* Through a copy of the instruction. */
        PASS_STEP_OVER, /* With the trap lifted and the other threads held. */
        PASS_HARDWARE,  /* One step with its debug registers off. */
    } way;
    const struct detour *detour;
};

struct thread {
    /* For anyone to read. */
    pid_t tid;
    struct process *process;
    struct resume resume;
    struct event last_event; /* The last one reported, until the thread is resumed. */

    /* For the client to set: EVENT_CLONE and EVENT_THREAD_EXITED for this thread alone; or, while
     * it is stopped, EVENT_SYSCALL_ENTRY for both ends of its system calls. */
    unsigned extra_events;

    /* How the kernel has it. */
    pid_t group; /* Its process's pid, unless a bare clone() made it: see birth.c. */
    enum kernel_state state;
    enum stop_place stop_place;
    enum resume_mode resumed_with;
    bool owes_group_stop;  /* It left one only to take a trap, and has to go back. */
    pid_t vfork_child;     /* Which it would wait for in the kernel, deaf to interrupts. */
    int64_t syscall;       /* Seen at entry, or -1. */
    struct syscall helped; /* The last call that was seen to go on by restart_syscall. */
    bool keeps_sleep_note; /* Through a function call: see sleep_note.h. */
    struct regfile registers;
    struct debug_slots *debug_slots; /* As its debug registers hold them; NULL for none. */
    uint64_t settings_generation;    /* The process's, when the thread was last resumed. */
    uint64_t lifts_at_resume;        /* Its space's count, likewise. */
    uint64_t resumed_ns;             /* 0 if it has not been. */

    /* What the client has yet to hear. */
    enum announcement announcement;
    enum event_kind owed_stop; /* EVENT_STOPPED or EVENT_INTERRUPTED, once asked for. */
    struct event pending;
    const struct breakpoint_ops *pending_voter; /* Who voted for a pending breakpoint event. */

    /* What it is in the middle of, with the file that sees to each. */
    struct arrival arrival;                 /* vote.c */
    struct verdicts awaited;                /* vote.c */
    struct pass pass;                       /* pass.c */
    struct step_observer *observer;         /* thread.c */
    struct debug_slots *watched_early;      /* trap.c: hit by an access that has yet to be made */
    struct queued_signal *signals;          /* signals.c */
    struct journal_withheld *withheld_mask; /* signals.c: its own, during a step without signals */
    struct sleeper *sleeper;                /* sleep.c */
    struct restart *restart;                /* restart.c */
    struct atomic_step *atomic_step;        /* atomic.c */
    struct atomic_retry *atomic_retry;      /* atomic.c */
    struct edit *edit;                      /* edit.c */
    struct call *calls;                     /* call.c: innermost first */

    struct thread *prev, *next;                 /* In the process, oldest first. */
    struct thread *pending_prev, *pending_next; /* With a pending event. */
    struct thread *changed_prev, *changed_next; /* For schedule() to look at. */
    UT_hash_handle hh;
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

struct process {
    /* For anyone to read. */
    struct control *control;
    pid_t pid;
    const struct arch *arch; /* These two change at an exec. */
    const struct reg_layout *layout;
    uint64_t image_id; /* Differs for each process, and after each exec. */
    bool attached;     /* Rather than launched; a child is as its parent. */
    bool outlives_dwstub;
    bool lacks_privileges; /* For being traced. A detach at its exec gives them to it. */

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

#define ALL_SIGNALS UINT64_MAX

/* What the client wants. It may change at any time. */
struct policy {
    bool all_stop;            /* Before an event is reported, every thread is stopped. */
    bool stops_one_process;   /* But only those of the event's own process. */
    unsigned events;          /* An EVENT_BIT for each optional event. */
    uint64_t quiet_signals;   /* Delivered without a report. */
    uint64_t dropped_signals; /* Not passed on if they are pending at a detach. */
    bool obeys_job_control;   /* SIGSTOP and its kin stop the program, as if it were not traced. */
    bool rewinds_foreign_traps; /* A trap that is not dwstub's is a breakpoint, not a SIGTRAP. */

    /* Where watchpoints trap before the access, as on ARM, their owners are asked after it. */
    bool finishes_watched_accesses;
};

/* The program runs as if it were not traced. A new control has this policy. */
#define POLICY_UNATTENDED \
    ((struct policy){ .quiet_signals = ALL_SIGNALS, .obeys_job_control = true })

/* Whoever may put a jump in the place of a trap that has had many hits and no stop. */
struct site_watcher {
    void (*is_busy)(struct site_watcher *watcher, struct process *process, uint64_t address);
};

struct control_client {
    /* Called on each turn on which control_next_event has something to give. */
    void (*events_ready)(struct control_client *client);
};

struct control {
    /* For the client to set. */
    struct policy policy;
    struct control_client *client;     /* Without one, events wait. */
    struct site_watcher *site_watcher; /* May be NULL. */
    bool read_only;       /* No writes, kills or invented signals; breakpoints only in code. */
    bool detach_on_kill;  /* process_kill detaches from an attached process. */
    uint64_t patience_ns; /* How long to wait for a thread in uninterruptible sleep to stop. */

    /* A thread whose system call a stop would disturb is left asleep by an attach, a pause and a
     * detach. It stays traced until it next stops, or until the loop's thread exits. */
    bool spares_sleepers;
    bool is_pressed;    /* Another dwstub wants the threads, so a wait may begin anew. */
    bool is_unattended; /* No user is there to notice a stopped dwstub: see guard_stay_awake. */
    bool only_looks;    /* No trap will be placed, so an attach can do without escorted threads. */

    struct loop_timer *thread_news; /* Expires soon after a thread has come or gone. May be NULL. */

    bool checks_itself; /* See check.h. */

    struct loop *loop;

    /* Run control's. */
    struct process *processes;
    struct thread *threads; /* By tid. */
    struct thread *pending; /* Oldest event first. */
    struct thread *changed;
    struct early_stop *early_stops;
    struct completion *completions;
    UT_array exits;             /* struct event */
    UT_array detached_children; /* pid_t */
    bool client_waits;          /* It resumed something, and has had no event since. */
    bool holding_all;           /* All-stop is stopping everything for a report. */
    pid_t held_pid;             /* Or only this process, unless it is 0. */
    bool interrupt_requested;   /* And not yet given to a thread. */
    bool collecting;            /* Stops are being handled, so no thread or process may go away. */
    bool thread_left;           /* Since EVENT_NOTHING_RESUMED was last considered. */
    bool expects_stops;         /* Threads were interrupted, so they are worth collecting by tid. */

    uint64_t serial;
    struct loop_signal child_signal;
    struct loop_timer turn_timer, stall_timer, restart_timer, escort_timer;
};
