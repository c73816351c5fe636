/* Arrays of address ranges, sorted once and then searched. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"

/* The first member of each element. */
struct span {
    uint64_t start, end;
};

static inline bool span_holds(struct span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/* By start; of equal starts, the shortest last. */
void spans_sort(UT_array *spans);

/* The same in the order of `compare`, which must go by their starts first. */
void spans_sort_by(UT_array *spans, int (*compare)(const void *, const void *));

/* How many elements start at or below `address`. They need only begin with that address. */
size_t spans_rank(const UT_array *spans, uint64_t address);

/* The last element that starts at or below `address`, if it holds it; else NULL. */
void *spans_find(const UT_array *spans, uint64_t address);
