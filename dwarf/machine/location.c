#include "dwarf/machine/location.h"

#include <inttypes.h>

#include "base/bytes.h"

const char doubtful_reason[] = "the compiler's formula for it is ambiguous for negative numbers";

const char withheld_reason[] = "the thread was left asleep in a system call; use --hold";

static const struct gap not_kept = { VALUE_OPTIMIZED_OUT, "the compiler did not keep it", 0 };

struct piece piece_of_register(struct arena *arena, const struct frame_register *contents)
{
    const void *bytes = arena_copy(arena, contents->bytes, contents->size);
    struct piece piece = piece_of_bytes(ORIGIN_REGISTER, bytes, contents->size);
    piece.home = contents->home;
    piece.home_register = contents->number;
    piece.address = contents->address;
    return piece;
}

const char *gap_reason(struct arena *arena, const struct gap *gap)
{
    return gap->reason ? gap->reason
                       : arena_printf(arena, "cannot access memory at 0x%" PRIx64, gap->address);
}

struct location location_of_piece(struct arena *arena, struct piece piece)
{
    return (struct location){ .pieces = arena_copy(arena, &piece, sizeof piece), .count = 1 };
}

static void fit_x87(struct arena *arena, struct piece *piece)
{
    uint8_t *bytes = arena_alloc(arena, sizeof(wide_float));
    enum float_format format = piece->bit_size == 32   ? FLOAT_SINGLE
                               : piece->bit_size == 64 ? FLOAT_DOUBLE
                                                       : FLOAT_X87;
    float_store(format, bytes, float_load(FLOAT_X87, piece->bytes));
    piece->bytes = bytes;
    piece->size = sizeof(wide_float);
    piece->is_x87 = false;
    if (format != FLOAT_X87)
        piece->home = HOME_NONE;
}

struct location location_fit(struct arena *arena, struct location location, uint64_t size)
{
    if (location.count == 1 && location.pieces[0].kind != PIECE_BYTES)
        return location;
    struct piece *pieces = arena_copy(arena, location.pieces, location.count * sizeof *pieces);
    if (pieces[0].bit_size == PIECE_WHOLE && size > 0)
        pieces[0].bit_size = 8 * size;
    for (size_t i = 0; i < location.count; i++) {
        if (pieces[i].is_x87)
            fit_x87(arena, &pieces[i]);
        if (pieces[i].is_doubtful && pieces[i].bit_size <= 32) {
            pieces[i].kind = PIECE_UNKNOWN;
            pieces[i].state = VALUE_OPTIMIZED_OUT;
            pieces[i].reason = doubtful_reason;
        }
    }
    location.pieces = pieces;
    return location;
}

const struct piece *location_piece_at(const struct location *location, uint64_t *offset)
{
    for (size_t i = 0; i < location->count; i++) {
        if (*offset < location->pieces[i].bit_size)
            return &location->pieces[i];
        *offset -= location->pieces[i].bit_size;
    }
    return NULL;
}

static void copy_bits(uint8_t *to, uint64_t to_offset, const uint8_t *from, uint64_t from_offset,
                      uint64_t size)
{
    uint64_t done = 0;
    if (to_offset % 8 == 0 && from_offset % 8 == 0) {
        memcpy(to + to_offset / 8, from + from_offset / 8, size / 8);
        done = size - size % 8;
    }
    for (; done < size; done++) {
        unsigned bit = from[(from_offset + done) / 8] >> (from_offset + done) % 8 & 1;
        unsigned shift = (to_offset + done) % 8;
        uint8_t *byte = &to[(to_offset + done) / 8];
        *byte = (uint8_t)(low_bits(*byte, shift) | bit << shift);
    }
}

/* A run of bits on its way from one piece to the caller's bytes. */
struct transfer {
    uint64_t from; /* An offset in the piece's memory or bytes. */
    uint64_t size;
    uint8_t *bytes;
    uint64_t to;
};

static uint64_t read_memory(struct view *view, uint64_t base, struct transfer transfer,
                            struct gap *gap)
{
    uint64_t done = 0;
    while (done < transfer.size) {
        uint8_t chunk[256];
        uint64_t from = transfer.from + done;
        uint64_t address = low_bits(base + from / 8, 8U * view->arch->address_size);
        uint64_t wanted = MIN(transfer.size - done, 8 * sizeof chunk - from % 8);
        size_t got = view->read(view, address, chunk, (from % 8 + wanted + 7) / 8);
        uint64_t usable = got == 0 ? 0 : MIN(wanted, 8 * got - from % 8);
        copy_bits(transfer.bytes, transfer.to + done, chunk, from % 8, usable);
        done += usable;
        if (usable < wanted) {
            const char *reason =
                view->why_left_out ? view->why_left_out(view, address + got) : NULL;
            *gap = (struct gap){ VALUE_UNREADABLE, reason, address + got };
            break;
        }
    }
    return done;
}

static uint64_t read_piece(const struct piece *piece, struct view *view, struct transfer transfer,
                           struct gap *gap)
{
    switch (piece->kind) {
    case PIECE_MEMORY:
        return read_memory(view, piece->address, transfer, gap);
    case PIECE_BYTES:
        *gap = not_kept;
        if (transfer.from >= 8 * piece->size)
            return 0;
        transfer.size = MIN(transfer.size, 8 * piece->size - transfer.from);
        copy_bits(transfer.bytes, transfer.to, piece->bytes, transfer.from, transfer.size);
        return transfer.size;
    case PIECE_IMPLICIT_POINTER:
        *gap = (struct gap){ VALUE_OK, "it is part of a pointer that has no address", 0 };
        return 0;
    default:
        *gap = (struct gap){ piece->state, piece->reason, 0 };
        return 0;
    }
}

uint64_t location_read(const struct location *location, struct view *view, uint64_t offset,
                       uint64_t size, uint8_t *bytes, struct gap *gap)
{
    const struct piece *piece = location_piece_at(location, &offset);
    uint64_t done = 0;
    for (; done < size; piece++, offset = 0) {
        if (!piece || piece == location->pieces + location->count) {
            *gap = not_kept;
            break;
        }
        struct transfer transfer = { .from = piece->bit_offset + offset, .to = done };
        transfer.size = MIN(size - done, piece->bit_size - offset);
        transfer.bytes = bytes;
        uint64_t got = read_piece(piece, view, transfer, gap);
        done += got;
        if (got < transfer.size)
            break;
    }
    return done;
}
