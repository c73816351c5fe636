/* Integers in target memory. Every supported target and host is little-endian. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The unsigned integer in the first `size` bytes; only the low eight count. */
static inline uint64_t load_le(const void *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size < sizeof value ? size : sizeof value);
    return value;
}

/* Stores the low `size` bytes of `value`; `size` is at most 8. */
static inline void store_le(void *bytes, size_t size, uint64_t value)
{
    memcpy(bytes, &value, size);
}

/* The low `bits` bits of `value`, for 0 to 64 bits. */
static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
    return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

/* The low `bits` bits of `value` as a signed number, for 1 to 64 bits. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)((low_bits(value, bits) ^ sign) - sign);
}
