/* Sorting by a 64-bit key in linear time, for tables of thousands to millions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct keyed {
    uint64_t key, value;
};

/* Those with equal keys stay in their order. */
void sort_keyed(struct keyed *items, size_t count);
