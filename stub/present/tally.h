/* Counts in place of a line for each event: by distinct values, and in a histogram. */
#pragma once

#include "dwarf/value/value.h"
#include "stub/present/output.h"

enum {
    TALLY_MAX_ROWS = 100000, /* Further keys are counted together, in a row that says so. */
};

struct tally_row {
    uint64_t count; /* For the caller to add to. */

    char *text, *json; /* The keys. */
    UT_hash_handle hh;
};

/* Start with a zeroed one. */
struct tally {
    struct tally_row *rows;
};

/* The row for these values, which need not outlast the call. A string counts by its text, wherever
 * that lies, and an unknown value by its state. The row lasts as long as the tally. */
struct tally_row *tally_row(struct tally *tally, const struct value *const *keys, size_t key_count);

/* Each puts the largest count first. One appends a table, with `title` over the keys; the other
 * writes "counts" into the object that is open in `out`. */
void tally_add_text(struct output *output, struct tally *tally, const char *title);
void tally_write_json(struct buffer *out, struct tally *tally);

void tally_free(struct tally *tally);

enum {
    HISTOGRAM_ZERO = 64, /* The bucket of 0. That of 1 follows, then 2 to 3, 4 to 7 and so on. */
    HISTOGRAM_BUCKETS = 2 * HISTOGRAM_ZERO + 1,
};

/* Start with a zeroed one. */
struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
    uint64_t unknown; /* Values that were no number. */
};

/* For any number of 64 bits, signed or not. */
unsigned histogram_bucket(int128_t number);

/* A float is cut to a whole number first. */
void histogram_add(struct histogram *histogram, const struct value *value);

/* As for a tally. The JSON has "histogram", with the buckets that are not empty: `low` is in one,
 * and `high` is not. */
void histogram_add_text(struct output *output, const struct histogram *histogram,
                        const char *title);
void histogram_write_json(struct buffer *out, const struct histogram *histogram);
