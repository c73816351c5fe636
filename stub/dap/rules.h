/* What an editor's user can add to a breakpoint: a condition, a hit count, and a message to log in
 * place of stopping. */
#pragma once

#include <jansson.h>

#include "stub/session/probe.h"

struct breakpoint_rules {
    char *condition;              /* May be NULL. */
    uint64_t first, last, period; /* Which of the hits count. */
    UT_array message;             /* char *: text and expressions in turn; empty unless it logs */
};

/* Reads them from one element of a request, and sets a probe's `texts`, which point into them. Free
 * both even after an error. */
MUST_USE struct error *rules_parse(const json_t *wish, struct breakpoint_rules *rules,
                                   struct plan_texts *texts);
void rules_free(struct breakpoint_rules *rules, struct plan_texts *texts);

/* Whether the hit with this number, from 1, counts. */
bool rules_count(const struct breakpoint_rules *rules, uint64_t hits);

/* Appends the message, with the values that the probe has collected. */
void rules_add_message(const struct breakpoint_rules *rules, const struct collected *collected,
                       struct buffer *line);
