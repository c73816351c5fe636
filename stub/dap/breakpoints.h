/* The breakpoints that the client has set. They outlast an exec and a restart. */
#pragma once

#include "stub/dap/editor.h"
#include "stub/dap/rules.h"

/* What differs between the requests that set breakpoints. */
struct breakpoint_kind {
    const char *reason; /* In a stopped event. */

    /* Sets the probe's place from one element of the request. */
    struct error *(*parse)(struct dap_breakpoint *breakpoint, const json_t *wish);

    /* Only for an exception filter: whether the hit counts, and if so a new body for
     * exceptionInfo. */
    bool (*describe)(const struct dap_breakpoint *breakpoint, struct frame *frame, json_t **info);
};

struct dap_breakpoint {
    struct probe probe;
    struct breakpoint_rules rules;
    uint64_t hits; /* Those at which the condition held. */
    struct editor *editor;
    const struct breakpoint_kind *kind;
    json_int_t id;
    char *path;          /* Of its source file, as the editor has it; else empty. */
    json_t *wish;        /* What the client asked for. */
    struct error *fault; /* In that. */
    char *place;         /* The same without its rules, as text. */
    json_t *told;        /* What the client knows of it. */
    struct dap_breakpoint *prev, *next;
    UT_hash_handle hh; /* By `place`, while its set is being replaced. */
};

/* Adds one to the editor, for the caller to fill in and arm. */
struct dap_breakpoint *dap_breakpoint_new(struct editor *editor, const struct breakpoint_kind *kind,
                                          const char *path);

/* Finds its places, if there is a process and it has no fault. program_arm puts them in. */
void dap_breakpoint_resolve(struct dap_breakpoint *breakpoint);

/* A new Breakpoint object, with its present state. */
json_t *dap_breakpoint_json(const struct dap_breakpoint *breakpoint);

void dap_breakpoint_free(struct dap_breakpoint *breakpoint);

/* A thread's vote to stop. Under all-stop it may wait for its report while others get theirs. */
struct noted_hit {
    pid_t tid;
    uint64_t pc;
    json_int_t id;
    const char *reason;
    struct source_stop stop;
    json_t *thrown; /* May be NULL. */
};

/* Replaces those of this kind and path. Appends a Breakpoint for each wish to `results`; where that
 * is NULL, the editor is told nothing of them. */
MUST_USE struct error *breakpoints_replace(struct editor *editor,
                                           const struct breakpoint_kind *kind, const char *path,
                                           const json_t *wishes, json_t *results);

/* Puts all of them into the editor's process, and announces them. */
MUST_USE struct error *breakpoints_arm(struct editor *editor);

void breakpoints_disarm(struct editor *editor);

/* Sends an event for each whose state is not what the client was last told. */
void breakpoints_announce(struct editor *editor);

/* The reason for the stopped event of editor->event, or NULL if no breakpoint has stopped that
 * thread. Sets the event's details in `body`, and editor->stop. */
const char *breakpoints_explain(struct editor *editor, json_t *body);

void breakpoints_free(struct editor *editor);
