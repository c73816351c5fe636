/* What the parts of `dwstub probe` share. */
#pragma once

#include "stub/guard/guard.h"
#include "stub/inspect/breakpoints/entry_log.h"
#include "stub/inspect/invoke/command.h"
#include "stub/inspect/probe/activations.h"
#include "stub/io/outlet.h"

enum {
    PROBE_MAX_FRAMES = 1024, /* Of --stack: the thread waits while they are found. */
};

/* One --at with the options that follow it. */
struct probe {
    struct placement placement;
    const char *condition; /* May be NULL. */
    UT_array prints;       /* const char * */
    bool with_stack;

    struct probe_session *session;
    const char *faulty_text; /* The expression that was last refused. */
    bool was_placed;
    bool has_warned;    /* Of sites that are left out. */
    uint64_t unwatched; /* Calls whose return could not be trapped. */
    uint64_t undecided; /* Hits at which the condition's value was unknown. */
    struct probe *prev, *next;
};

struct probe_settings {
    pid_t pid;
    struct probe *probes;
    uint64_t count, duration_ns;
    bool pending;
    const char *output_path;
};

struct probe_session {
    struct invocation *invocation;
    struct probe_settings *settings;
    struct file_search search;

    struct loop *loop;
    struct termination termination;
    struct control *control;
    struct control_client client;
    struct operation startup, detach;
    struct loop_timer arm_timer, duration_timer, grace_timer;
    pid_t pid;

    struct target *target;
    struct evaluator evaluator;
    struct placer placer;
    struct entry_recorder recorder;
    struct activations activations;
    struct outlet_watch reader;

    bool is_armed;   /* The probes have been checked and placed once. */
    bool should_end; /* No more hits are reported. */
    bool is_traced;  /* Until the process has exited or been let go. */
    bool has_exited;
    bool is_out_of_grace;
    uint64_t reported;
    struct error *failure;
};

/* Probes until there is a reason to end, and leaves the process running untraced. */
MUST_USE struct error *probe_session_run(struct invocation *invocation);

/* Sends on the report that the invocation's output has gathered. */
void probe_send_report(struct probe_session *session);

/* For probe->placement. */
extern const struct placement_ops probe_site_ops;

/* For session->activations. */
void probe_call_returned(const struct activation *activation, struct stack *stack);

/* Says once what keeps some of the probe's sites out of the program. */
void probe_warn_of_sites(struct probe *probe);

/* A hit whose condition held. */
struct probe_hit {
    const struct probe *probe;
    const struct where_place *site;
    struct stack *stack;
    const struct value *const *values;
    size_t value_count;
    const struct expr_return *returned; /* NULL unless it is a return. */
};

/* Appends the hit to `output`, as text or as one line of JSON. */
void probe_report(struct output *output, const struct probe_hit *hit);
