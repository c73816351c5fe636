/* A breakpoint or watchpoint as a user of an editor sets it: with a condition, a hit count, and
 * perhaps a message to log in place of stopping. */
#pragma once

#include "stub/inspect/breakpoints/placement.h"

struct trigger;

struct trigger_ops {
    /* The thread is going to stop for it. `site` is NULL for a watchpoint. */
    void (*stops)(struct trigger *trigger, struct thread *thread, const struct placed_site *site);

    /* A log message, or why a condition could not be judged. */
    void (*says)(struct trigger *trigger, const char *line);

    /* Its sites have changed. */
    void (*changed)(struct trigger *trigger);
};

/* Each may be NULL or blank. */
struct trigger_rules {
    const char *condition;
    const char *hit_count;   /* N after one of == >= > <= < %; N alone means >= N. */
    const char *log_message; /* With {EXPRESSION}s; \{ and \} are braces. */
};

struct hit_count_rule {
    uint64_t first, last, period;
};

/* Embedded in its owner, which sets `ops`, and then either the placement's WHERE or the
 * watchpoint's type, address and size. */
struct trigger {
    const struct trigger_ops *ops;
    struct placement placement;
    struct breakpoint watchpoint;

    char *condition;
    struct hit_count_rule hit_count;
    uint64_t hits;    /* Those at which the condition held. */
    UT_array message; /* char *: text and expressions in turn; empty unless it logs */
    struct placer *placer;
};

/* Call it once. An error is a fault in the rules' syntax. */
MUST_USE struct error *trigger_set_rules(struct trigger *trigger, struct trigger_rules rules);

/* Puts it into the placer's process, with no hits so far. Only a watchpoint can fail: for any
 * other, see placement_check. */
MUST_USE struct error *trigger_arm(struct trigger *trigger, struct placer *placer);

/* Both accept a trigger that is not armed. */
void trigger_disarm(struct trigger *trigger);
void trigger_free(struct trigger *trigger);
