/* The request table. A row holds a request's preconditions, its handler, and the capabilities that
 * `initialize` advertises for it. */
#pragma once

#include "stub/dap/editor.h"

enum request_flag {
    REQUEST_NEEDS_PROGRAM = 1 << 0,
    REQUEST_NEEDS_PROCESS = 1 << 1, /* Not a core. */
    REQUEST_NEEDS_STOP = 1 << 2,
    REQUEST_WRITES = 1 << 3, /* It is not advertised under --read-only, where control refuses it. */
    REQUEST_SEARCHES_LINES = 1 << 4, /* See rehearsal.h. */
    REQUEST_SEARCHES_NAMES = 1 << 5,
    REQUEST_ONLY_LOOKS = 1 << 6, /* So `cancel` may stop it halfway. */
    REQUEST_NEEDS_ANYTHING = REQUEST_NEEDS_PROGRAM | REQUEST_NEEDS_PROCESS | REQUEST_NEEDS_STOP,
};

struct request_row {
    const char *command;
    unsigned flags;

    /* `arguments` may be NULL. It fills in `body`, which an error discards. */
    struct error *(*handle)(struct editor *editor, json_t *arguments, json_t *body);

    const char *capabilities[4];
};

/* One family a file. Each ends with a zeroed row. */
extern const struct request_row lifecycle_requests[], run_requests[], exception_requests[],
    breakpoint_requests[], stack_requests[], variable_requests[], memory_requests[],
    stepping_requests[], source_requests[], disassembly_requests[], completion_requests[];

MUST_USE struct error *dap_dispatch(struct editor *editor, const struct dap_message *request,
                                    json_t *body);

enum rehearsal_kind dap_rehearsal_for(const struct dap_message *request);

void dap_set_capabilities(const struct editor *editor, json_t *body);
