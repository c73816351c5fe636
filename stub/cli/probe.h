/* `dwstub probe`: reports what passes given places in a running program. probe.c reads the options,
 * probe_run.c runs the process, and probe_report.c writes the lines. */
#pragma once

#include "stub/cli/command.h"
#include "stub/session/probe.h"

enum {
    PROBE_MAX_FRAMES = 1024, /* Of --stack: the thread waits while they are found. */
};

/* One --at with the options that follow it. */
struct at_option {
    struct probe probe;

    bool was_placed;
    bool has_warned;    /* Of places that are left out. */
    uint64_t missed;    /* Things that it could not see. */
    uint64_t undecided; /* Hits at which the condition's value was unknown. */
    struct at_option *prev, *next;
};

struct probe_settings {
    struct at_option *ats;
    uint64_t count, duration_ns;
    bool pending, allows_traps;
    const char *output_path;
};

/* Probes until there is a reason to end, and leaves the process running untraced. */
MUST_USE struct error *probe_run(struct invocation *invocation);

/* Appends the hit to `output`, as text or as one line of JSON. */
void probe_report(struct output *output, const struct probe_hit *hit);

/* The last line, where hits were lost; in text, nothing. */
void probe_report_loss(struct output *output, pid_t pid, uint64_t lost);
