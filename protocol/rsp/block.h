/* Sixteen bytes at a time, for the loops that every byte of a large reply goes through. */
#pragma once

#include <stdint.h>
#include <string.h>

typedef uint8_t byte_block __attribute__((vector_size(16)));

static inline byte_block block_load(const void *bytes)
{
    byte_block block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

/* The index of the first byte that is not zero, or the size of a block. */
static inline size_t block_find(byte_block block)
{
    uint64_t halves[2];
    memcpy(halves, &block, sizeof halves);
    if (halves[0])
        return (size_t)__builtin_ctzll(halves[0]) / 8;
    return halves[1] ? 8 + (size_t)__builtin_ctzll(halves[1]) / 8 : sizeof block;
}

static inline unsigned block_sum(byte_block block)
{
    uint8_t bytes[sizeof block];
    memcpy(bytes, &block, sizeof bytes);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        sum += bytes[i];
    return sum;
}
