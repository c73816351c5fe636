/* Where an object's bits are, as a DWARF location describes it. */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "dwarf/machine/register.h"
#include "dwarf/view.h"

enum value_state {
    VALUE_OK,
    VALUE_OPTIMIZED_OUT,
    VALUE_NOT_SAVED, /* A callee may have destroyed its register. */
    VALUE_NO_ENTRY_VALUE,
    VALUE_UNREADABLE,
    VALUE_ERROR,
};

enum value_origin {
    ORIGIN_MEMORY,
    ORIGIN_REGISTER,
    ORIGIN_CONSTANT, /* These four are in rising order of how much they say. */
    ORIGIN_COMPUTED,
    ORIGIN_ENTRY_VALUE,
    ORIGIN_RECORDED_ENTRY,
    ORIGIN_IMPLICIT_POINTER,
    ORIGIN_PIECES,
};

enum piece_kind {
    PIECE_UNKNOWN,
    PIECE_MEMORY,
    PIECE_BYTES, /* A register's contents, a constant, or the result of a computation. */
    PIECE_IMPLICIT_POINTER,
};

/* The size of a piece that is the whole object. */
#define PIECE_WHOLE UINT64_MAX

struct piece {
    enum piece_kind kind;
    enum value_origin origin;
    uint64_t bit_size;
    uint64_t bit_offset; /* Into its memory or bytes. */

    /* PIECE_UNKNOWN */
    enum value_state state;
    const char *reason;

    /* PIECE_MEMORY, and PIECE_BYTES whose home is in memory */
    uint64_t address;

    /* PIECE_BYTES */
    const uint8_t *bytes;
    size_t size;
    enum register_home home;
    unsigned home_register;
    bool is_doubtful; /* The bytes cannot be trusted for an object of 32 bits or fewer. */
    bool is_x87;      /* The bytes are an x87 register's, whatever the object's type. */

    /* PIECE_IMPLICIT_POINTER: it points `target_offset` bytes into what the DIE describes. */
    uint64_t target_die; /* An offset in .debug_info. */
    int64_t target_offset;
    Dwarf_CU *unit; /* The unit that holds the expression. */
};

/* The pieces, from the object's lowest bit on. */
struct location {
    const struct piece *pieces;
    size_t count;
    bool is_pointee; /* It was reached through an implicit pointer. */
};

/* Each makes a piece that is a whole object. */

static inline struct piece piece_unknown(enum value_state state, const char *reason)
{
    return (struct piece){ PIECE_UNKNOWN, .bit_size = PIECE_WHOLE, .state = state,
                           .reason = reason };
}

static inline struct piece piece_of_memory(uint64_t address)
{
    return (struct piece){ PIECE_MEMORY, ORIGIN_MEMORY, PIECE_WHOLE, .address = address };
}

/* The bytes are not copied. */
static inline struct piece piece_of_bytes(enum value_origin origin, const void *bytes, size_t size)
{
    return (struct piece){ PIECE_BYTES, origin, PIECE_WHOLE, .bytes = bytes, .size = size };
}

/* For a register that is known. Its bytes are copied into the arena. */
struct piece piece_of_register(struct arena *arena, const struct frame_register *contents);

extern const char doubtful_reason[];

/* Why a value is VALUE_NOT_SAVED when it needs a register that only a stop would give. */
extern const char withheld_reason[];

static inline bool is_withheld(enum value_state state, const char *reason)
{
    return state == VALUE_NOT_SAVED && reason && strstr(reason, withheld_reason);
}

/* Why some bits are not known. */
struct gap {
    enum value_state state; /* VALUE_OK for the bits of an implicit pointer. */
    const char *reason;     /* NULL for unreadable memory at `address`. */
    uint64_t address;
};

const char *gap_reason(struct arena *arena, const struct gap *gap);

struct location location_of_piece(struct arena *arena, struct piece piece);

/* The same location, for an object of `size` bytes: nothing past its end is known unless it is in
 * memory, and a float in an x87 register is rounded to its own format. */
struct location location_fit(struct arena *arena, struct location location, uint64_t size);

/* The piece that holds the bit at `*offset`, which becomes an offset into that piece; or NULL. */
const struct piece *location_piece_at(const struct location *location, uint64_t *offset);

/* Copies `size` bits from `offset` on into `bytes`, and returns how many leading ones are known. If
 * that is not all, `gap` says why. */
uint64_t location_read(const struct location *location, struct view *view, uint64_t offset,
                       uint64_t size, uint8_t *bytes, struct gap *gap);
