/* 64-bit hashes that can stand for what was hashed. They are the same on every host, and cached
 * indexes depend on them. They do not resist an attacker. */
#pragma once

#include "base/bytes.h"

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    unsigned __int128 product =
        (unsigned __int128)((hash + UINT64_C(0x6a09e667f3bcc909)) ^ number) *
        UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    hash = hash_number(hash, size);
    for (; size >= 8; size -= 8, at += 8)
        hash = hash_number(hash, load_le(at, 8));
    uint64_t rest = 0;
    while (size > 0)
        rest = rest << 8 | at[--size];
    return hash_number(hash, rest);
}

/* Accepts NULL. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}
