/* Where an object's bits are, as a DWARF location describes it. */
#pragma once

#include "dwarf/frame.h"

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
    ORIGIN_COMPUTED,
    ORIGIN_CONSTANT,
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
    bool is_x87; /* The bytes are an x87 register's. */

    /* PIECE_IMPLICIT_POINTER: it points `target_offset` bytes into what the DIE describes. */
    uint64_t target_die; /* An offset in .debug_info. */
    int64_t target_offset;
    struct Dwarf_CU *unit; /* The unit that holds the expression. */
};

/* The pieces, from the object's lowest bit on. */
struct location {
    const struct piece *pieces;
    size_t count;
};
