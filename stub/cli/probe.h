/* `dwstub probe`: reports what passes given places in a running program. probe.c reads the options,
 * probing.h is the run itself, probe_report.c writes the lines, and probe_counts.c counts hits
 * instead. */
#pragma once

#include "stub/cli/command.h"
#include "stub/present/histogram.h"
#include "stub/present/tally.h"
#include "stub/session/probe.h"

enum {
    PROBE_MAX_FRAMES = 1024, /* Of --stack: the thread waits while they are found. */
};

/* One --at or --watch with the options that follow it. */
struct at_option {
    struct probe probe;
    UT_array keys;              /* const char *: of --count-by */
    const char *histogram_text; /* These are the last of the probe's prints. */
    struct tally tally;
    struct histogram histogram;

    struct probing *probing;
    bool was_placed;
    bool has_warned;    /* Of places that are left out. */
    uint64_t missed;    /* Things that it could not see. */
    uint64_t undecided; /* Hits at which the condition's value was unknown. */
    struct at_option *prev, *next;
};

struct probe_settings {
    struct at_option *ats;
    uint64_t count, duration_ns;
    double max_overhead;
    bool pending, allows_traps;
    const char *output_path;
};

/* Probes until there is a reason to end, and leaves the process running untraced. */
MUST_USE struct error *probe_run(struct invocation *invocation);

/* Appends the hit to `output`, as text or as one line of JSON. */
void probe_report(struct output *output, const struct probe_hit *hit);

/* The last line, where hits were lost; in text, nothing. */
void probe_report_loss(struct output *output, pid_t pid, uint64_t lost);

bool probe_is_counted(const struct at_option *at);
void probe_count(struct at_option *at, const struct collected *collected);

/* Appends the counts of each of `ats` that has any. */
void probe_report_counts(struct output *output, struct at_option *ats);
