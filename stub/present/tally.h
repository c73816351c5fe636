/* Counts in place of a line for each event, by distinct values. */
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
    bool marks_live; /* Values that were read after their moment count apart, and say so. */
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
