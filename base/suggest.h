/* "Did you mean": the few names nearest to one that was mistyped. */
#pragma once

#include "base/buffer.h"

enum {
    SUGGESTION_MAX_COUNT = 3
};

/* Start with { .typed = word }. */
struct suggestions {
    const char *typed;
    const char *names[SUGGESTION_MAX_COUNT]; /* All at the same, least, distance. */
    size_t count;
    size_t distance;

    /* If set, it is given each name that is offered, and none is kept. */
    void (*listen)(struct suggestions *suggestions, const char *name);
};

/* Considers `name`, which must outlive `suggestions`. */
void suggestions_offer(struct suggestions *suggestions, const char *name);

/* "; did you mean 'PREFIXa' or 'PREFIXb'?", or "" if nothing was near, for the caller to free. */
char *suggestions_text(const struct suggestions *suggestions, const char *prefix);
