/* What a session knows. This is data alone; each other header in this folder has the functions of
 * one file. All of it belongs to the worker (see bridge.h). */
#pragma once

#include "dwarf/natvis/natvis.h"
#include "dwarf/unwind/callsite.h"
#include "dwarf/value/evaluator.h"
#include "stub/patch/order_kind.h"
#include "stub/session/bridge.h"
#include "stub/snapshot/snapshot.h"

struct hit;
struct hook;
struct program;
struct session;

enum hook_wait {
    HOOK_IGNORES, /* The worker is not told. */
    HOOK_STOPS,   /* Nor for this: the thread stops at once. */
    HOOK_WAITS,
    HOOK_HURRIES,       /* The same, and after a few milliseconds the hit's `haste` is cancelled. */
    HOOK_WAITS_BRIEFLY, /* At that moment the thread also runs on, with or without a verdict. */
};

struct hook_ops {
    /* On the worker. True stops the thread, with EVENT_BREAKPOINT. It may insert and remove hooks,
     * this one included. */
    bool (*hit)(struct hook *hook, struct hit *hit);

    /* Before that, on the loop, with the hook's `shared`. NULL always waits. */
    enum hook_wait (*filter)(void *shared, struct thread *thread);

    /* When the hook has gone: frees what `shared` points to. May be NULL. */
    void (*release)(void *shared);

    size_t shared_size;

    /* In place of the filter, where a jump serves the hook: on the worker. */
    enum hook_wait (*filter_record)(struct hook *hook, struct hit *hit);

    /* For a hook whose code is metered: false conditions have cost the thread this much. */
    void (*charge)(struct hook *hook, const struct hit *hit, uint64_t cost_ns);

    bool sees_vforks; /* Where forks are followed, the hits of such children come here too. */
};

/* What a thread can do at a hook without the worker. All zero has it wait each time. Bytecode comes
 * in runs of programs, for the baseline layout. */
struct hook_code {
    struct buffer conditions; /* If all are false, there is no hit. */

    /* The rest counts only where a jump serves the hook. */
    struct buffer collection;
    bool runs_on;      /* Its registers and the collection are all that the hit needs, */
    bool needs_caller; /* besides what its frame keeps of its caller. */
    bool is_metered;   /* The cost of its conditions is to be told. */
    enum order_kind kind;
};

/* Has the worker called when a thread comes to some place: see hook.h. It is embedded in its owner,
 * which sets the first three fields. */
struct hook {
    const struct hook_ops *ops;
    struct program *program;
    pid_t only_tid; /* 0 for any thread. */

    /* While it is inserted: zeroed memory that the filter sees too. The worker may use the atomics
     * in it at any time, and the rest while the filter cannot run. */
    void *shared;
    struct loop_hook *on_loop; /* One of these two serves it. */
    struct jump *jump;
    struct semaphore *semaphore; /* Of a trap at a static probe. */
};

enum program_state {
    PROGRAM_CORE,
    PROGRAM_UNTRACED, /* It is attached to only for a snapshot. */
    PROGRAM_PATCHED,  /* It runs with jumps, and is attached to only to change those. */
    PROGRAM_STOPPED,  /* Until its front end resumes it. Stacks of it may be in use. */
    PROGRAM_RUNNING,  /* Or gdb decides when it runs. */
};

/* One address space with its modules, from an exec to the next. */
struct program {
    /* For anyone to read. */
    struct session *session;
    pid_t pid;
    enum program_state state;
    struct view *view;
    struct modules *modules;
    struct snapshot snapshot; /* Of a core, only the threads. */
    bool is_loading;          /* It is starting, and its first libraries are not mapped yet. */
    bool is_child;            /* Of dwstub, which can therefore wait for it. */
    bool was_disturbed;       /* A debugger has closed windows, which has been told. */
    bool is_new;              /* dwstub saw its exec. */
    bool was_attached;        /* Rather than launched. */
    bool is_job_stopped;      /* It was found so by the attach. */
    bool has_just_launched;   /* None of its own code has run, so it may wait for downloads. */

    /* program.c */
    struct core *core;
    struct view own_view;
    struct buffer auxv; /* The view's. The snapshot drops its own at each attach. */
    struct module_source source;

    /* look.c */
    struct pause hold;
    uint64_t paused_at_ns;  /* On the monotonic clock; 0 unless the last snapshot stopped it. */
    uint64_t resumed_at_ns; /* 0 while it is held. */
    uint64_t max_hold_ns;   /* For a front end to set; 0 for no limit. */
    struct loop_timer hold_timer;
    bool is_one_of_many; /* The front end calls loop_thread_rest itself, for several at once. */

    struct jumps *jumps;       /* jumps.c; NULL where every hook is a trap */
    struct presence *presence; /* presence.c; likewise */
    size_t trap_count;         /* hook.c */

    /* records.c */
    const struct taken_record *record; /* Of the hit in hand, or NULL. */
    uint64_t record_sp;
    struct known_thread *known_threads;
    pid_t inner_pid;          /* In its own namespace. */
    uint64_t clock_offset_ns; /* Of its time namespace. */
    uint32_t lost_seen;       /* The channel's count. */
    uint64_t lost_late;       /* Hits whose threads did not wait long enough. */
    uint64_t lost_at_ns;      /* What was noted before this may have missed its end. */

    struct hook loader;                 /* libraries.c */
    struct known_module *known_modules; /* probe.c */
    bool has_lost_module;               /* probe.c */
    struct evaluator evaluator;         /* plan.c */
    struct entry_records entry_records; /* entries.c */
    struct entry_hook *entry_hooks;     /* entries.c */
    struct escape_hook *escape_hooks;   /* escapes.c */

    struct program *prev, *next;
};

/* What a front end that starts programs is told. They are called from the worker's loop. */
struct session_ops {
    /* Run control has reported this. The threads that it stopped wait for program_resume. */
    void (*event)(struct program *program, const struct event *event);

    /* `is_loading` has turned false, and the probes have been placed. */
    void (*loaded)(struct program *program);

    /* A process that was forked from a program with jumps waits to be given to presence_adopt. If
     * this is NULL, such processes pass their jumps unseen. */
    void (*forked)(struct program *ancestor, pid_t pid);
};

enum hook_means {
    HOOKS_BY_TRAPS,
    HOOKS_BY_JUMPS, /* A place that needs a trap is refused. */
    HOOKS_BY_EITHER,
};

struct session {
    /* For the front end to set. */
    const struct session_ops *ops;
    void *owner;
    enum hook_means means; /* In programs that are given to presence_begin. */
    struct natvis_set natvis;

    struct bridge *bridge;
    struct debug_files *files;
    struct program *programs;
    struct probe *probes;

    struct site_watcher site_watcher; /* busy_sites.c; the loop's */
    struct control_client client;     /* run.c; the loop's */

    /* background.c */
    struct worker *downloader, *searcher;
    struct reading *readings;
    struct loop_timer background_timer;
};
