/* Reads the fields of untrusted bytes in turn. A read past the end gives zero and sets `failed`,
 * which stays set, so that a run of reads needs one check. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct reader reader_of(const void *bytes, size_t size)
{
    return (struct reader){ .at = bytes, .end = bytes ? (const uint8_t *)bytes + size : NULL };
}

static inline size_t reader_left(const struct reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *read_bytes(struct reader *reader, uint64_t size)
{
    if (size > reader_left(reader) || !reader->at) {
        reader->at = reader->end;
        reader->failed = true;
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

/* A reader of the next `size` bytes. */
static inline struct reader read_part(struct reader *reader, uint64_t size)
{
    struct reader part = reader_of(read_bytes(reader, size), size);
    part.failed = reader->failed;
    return part;
}

static inline uint64_t read_unsigned(struct reader *reader, size_t size)
{
    const uint8_t *bytes = read_bytes(reader, size);
    return bytes ? load_le(bytes, size) : 0;
}

/* `size` is from 1 to 8. */
static inline int64_t read_signed(struct reader *reader, size_t size)
{
    return sign_extend(read_unsigned(reader, size), (unsigned)size * 8);
}

static inline uint8_t read_byte(struct reader *reader)
{
    return (uint8_t)read_unsigned(reader, 1);
}

/* A string that ends with a NUL, or NULL. */
static inline const char *read_text(struct reader *reader)
{
    size_t left = reader_left(reader);
    return (const char *)read_bytes(reader,
                                    (left ? strnlen((const char *)reader->at, left) : 0) + 1);
}

/* Bits past the 64th are dropped. */
static inline uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned bits = 0;
    uint8_t byte;
    do {
        byte = read_byte(reader);
        if (bits < 64) {
            value |= (uint64_t)(byte & 0x7f) << bits;
            bits += 7;
        }
    } while (byte & 0x80);
    return is_signed && bits < 64 ? (uint64_t)sign_extend(value, bits) : value;
}

static inline uint64_t read_uleb(struct reader *reader)
{
    bool is_one_byte = reader->at && reader->at != reader->end && *reader->at < 0x80;
    return is_one_byte ? *reader->at++ : read_leb128(reader, false);
}

static inline int64_t read_sleb(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

/* A reader of what a DWARF unit, line table or the like has after its length. That also tells
 * whether its offsets have 4 or 8 bytes. */
static inline struct reader read_dwarf_unit(struct reader *reader, uint8_t *offset_size)
{
    uint64_t length = read_unsigned(reader, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return read_part(reader, *offset_size == 8 ? read_unsigned(reader, 8) : length);
}
