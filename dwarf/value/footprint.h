/* Which addresses values have been read from, to tell a long search from one that goes nowhere. */
#pragma once

#include "base/bitset.h"
#include "base/hash.h"

enum {
    FOOTPRINT_BITS = 1 << 25
};

/* Start with a zeroed one. */
struct footprint {
    struct bitset hashes;
    uint64_t count; /* Of distinct addresses, less the few whose hashes collide. */
};

static inline void footprint_add(struct footprint *footprint, uint64_t address)
{
    if (!footprint->hashes.bits)
        footprint->hashes = bitset_of(0, FOOTPRINT_BITS);
    uint64_t hash = hash_number(0, address) % FOOTPRINT_BITS;
    footprint->count += !bitset_has(&footprint->hashes, hash);
    bitset_add(&footprint->hashes, hash);
}

static inline void footprint_free(struct footprint *footprint)
{
    bitset_free(&footprint->hashes);
}
