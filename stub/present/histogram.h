/* Counts of numbers, in buckets between powers of two. */
#pragma once

#include "dwarf/value/value.h"
#include "stub/present/output.h"

enum {
    HISTOGRAM_ZERO = 64, /* The bucket of 0. That of 1 follows, then 2 to 3, 4 to 7 and so on. */
    HISTOGRAM_BUCKETS = 2 * HISTOGRAM_ZERO + 1,
};

/* Start with a zeroed one. */
struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
    uint64_t unknown; /* Values that were no number. */
};

/* A reference, a box or an atomic counts as its number. A float is cut to a whole number. */
void histogram_add(struct histogram *histogram, const struct value *value);

/* One appends a table under `title`. The other writes "histogram" into the object that is open in
 * `out`, with the buckets that are not empty: `low` is in one,
 * and `high` is not. */
void histogram_add_text(struct output *output, const struct histogram *histogram,
                        const char *title);
void histogram_write_json(struct buffer *out, const struct histogram *histogram);
