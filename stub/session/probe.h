/* A probe: a place, a condition, what to collect there, and whom to tell. A probe of the command
 * line, an editor's breakpoint, logpoint or watchpoint, and a recorded entry are all probes. One
 * stays placed as libraries come and go, and in every program that its session traces. */
#pragma once

#include "stub/session/plan.h"

struct probe;

/* One address of a probe, in one program. */
struct probe_place {
    struct probe *probe;
    struct where_place where; /* Zeroed for a watchpoint. */
    struct error *error;      /* Why it is not in the program, if it is not. */
    const char *faulty_text;  /* The expression that the error is about, or NULL. */

    struct hook hook;
    struct plan plan;
    bool is_armed;
    struct entry_hook *entries;
    struct loop_turns *turns;
    struct return_watcher returns;
    struct watcher *watcher;
    struct probe_place *prev, *next;
};

struct probe_hit {
    const struct probe_place *place;
    struct stack *stack;
    struct frame *frame;                /* In which the place's variables are evaluated. */
    const struct expr_return *returned; /* NULL unless it is a return. */
    struct collected collected;
    uint64_t time_ns;  /* On the monotonic clock. */
    pid_t vfork_child; /* Whose thread it is, if not the program's. */
};

struct probe_ops {
    /* A thread has come, and the condition is true or has a `doubt`. For a WHERE_MEMORY it has made
     * a change, and the first two values are the old and the new. True stops the thread. Where
     * this is NULL, the probe only records the entries to its function. */
    bool (*hit)(struct probe *probe, const struct probe_hit *hit);

    /* The rest may be NULL. */

    /* Libraries came or went, and with them some of its places, or their errors. */
    void (*changed)(struct probe *probe);

    /* Something has happened that it could not see. */
    void (*missed)(struct probe *probe, const char *what);

    /* session_clear has removed it. */
    void (*release)(struct probe *probe);

    /* It has been removed, as it took this share of a thread's time. */
    void (*too_costly)(struct probe *probe, pid_t tid, double share);
};

/* Embedded in its owner, which fills in the first part and frees what that points to. */
struct probe {
    const struct probe_ops *ops;
    pid_t only_pid;            /* 0 for every program. */
    struct where where;        /* Zeroed for a watchpoint. */
    struct debug_slot watched; /* That is not placed again after an exec. */
    struct plan_texts texts;
    bool needs_thread;   /* Its `hit` reads more than what is collected, such as the stack. */
    double max_overhead; /* The share of a thread's time that it may take; 0 for any. */

    /* For anyone to read. */
    struct session *session; /* NULL unless it has been added. */
    struct probe_place *places;
    struct error *error; /* Why it could not be resolved in a module. */

    bool has_changed;
    bool is_remapped;
    struct module *armed_in; /* During probes_arm: the last one in which it has got a place. */
    struct overhead *overhead;
    struct probe *prev, *next;
};

/* Finds its places and compiles its expressions. It goes in at the next program_arm. */
void probe_add(struct session *session, struct probe *probe);

/* After its `texts` have changed. Its places stay in the program, so that no hit is lost. */
void probe_recompile(struct probe *probe);

/* Accepts one that has not been added. */
void probe_remove(struct probe *probe);

/* Whether it has no place that works. */
bool probe_is_pending(const struct probe *probe);

/* Why that is so in `program`, for the caller to free; or NULL. */
MUST_USE struct error *probe_check(const struct probe *probe, struct program *program);

/* Each tells all the program's probes. The second frees `error`, and accepts NULL. */
void probes_tell_missed(const struct program *program, const char *what);
void probes_tell_failure(const struct program *program, struct error *error);

/* The rest is for this folder alone. */

/* The shared memory of program->loader, which probes_arm keeps up to date. */
struct loader_watch {
    atomic_bool may_run_on;
};

/* Searches the modules that are new, and keeps only what their files cache. */
void probes_try_new_modules(struct program *program);

/* Takes those that it did not get through as searched, and appends where each starts to `starts`
 * (uint64_t). */
void probes_skip_new_modules(struct program *program, UT_array *starts);

/* Finds places in the modules that are new, and puts every place that is ready into the program.
 * `late` is the hit of the loader that brought them, if any. */
MUST_USE struct error *probes_arm(struct program *program, const struct hit *late);

/* Takes out their places in a program that is about to be freed. */
void probes_leave(struct program *program);
