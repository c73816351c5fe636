/* A set of the numbers in a range. Memory is used only near those that are added. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/cleanup.h"

struct bitset {
    uint64_t first, count;
    uint8_t *bits;
};

/* Bound `count` if it comes from outside. */
static inline struct bitset bitset_of(uint64_t first, uint64_t count)
{
    return (struct bitset){ first, count, xcalloc(count / 8 + 1, 1) };
}

static inline void bitset_free(struct bitset *set)
{
    free(set->bits);
}

#define AUTO_BITSET CLEANUP(bitset_free)

/* A number outside the range is left out. */
static inline void bitset_add(struct bitset *set, uint64_t number)
{
    uint64_t index = number - set->first;
    if (index < set->count)
        set->bits[index / 8] |= (uint8_t)(1 << index % 8);
}

static inline void bitset_add_run(struct bitset *set, uint64_t first, uint64_t count)
{
    for (uint64_t number = first; number - first < count && number - set->first < set->count;
         number++)
        bitset_add(set, number);
}

static inline bool bitset_has(const struct bitset *set, uint64_t number)
{
    uint64_t index = number - set->first;
    return index < set->count && set->bits[index / 8] >> index % 8 & 1;
}

static inline bool bitset_has_any(const struct bitset *set, uint64_t first, uint64_t count)
{
    for (uint64_t number = first; number - first < count; number++)
        if (bitset_has(set, number))
            return true;
    return false;
}

/* Moves `number` up to the first member that is not below it. False if there is none. */
static inline bool bitset_next(const struct bitset *set, uint64_t *number)
{
    for (uint64_t index = *number - set->first; index < set->count; index = (index | 7) + 1) {
        unsigned rest = set->bits[index / 8] >> index % 8;
        if (rest) {
            *number = set->first + index + (unsigned)__builtin_ctz(rest);
            return true;
        }
    }
    return false;
}

/* The first number from this one on that is no member; or, if that is past `limit`, any such. */
static inline uint64_t bitset_skip(const struct bitset *set, uint64_t number, uint64_t limit)
{
    while (number < limit && bitset_has(set, number)) {
        uint64_t index = number - set->first;
        number += set->bits[index / 8] == UINT8_MAX ? 8 - index % 8 : 1;
    }
    return number;
}
