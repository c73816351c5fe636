/* Evaluation ahead of time, for any thread that will come to one place. It follows dwarf/value/
 * step by step, with terms in place of numbers, and notes what memory each step will read.
 *
 * The thread is taken to bring its general registers, and the low 128 bits of its vector ones. */
#pragma once

#include "dwarf/forecast/term.h"
#include "dwarf/value/variable.h"

/* Some of an object's bits: those at an address, or those of a number. */
struct part {
    bool is_in_memory;
    const struct term *term;
    uint64_t bit_size;
};

/* What a struct value will be. Past its parts, it is absent. */
struct prospect {
    const struct type *type;
    const struct part *parts;
    size_t part_count;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 unless it is a bit field. */

    /* Of an `a && b` that cannot be computed: where this is 0, so is that. May be NULL. */
    const struct term *bound;
};

struct foreseen_read {
    const struct term *address;
    uint64_t size; /* 0 for a string, up to its NUL. */
};

struct forecast {
    struct evaluator *evaluator; /* All that is made lasts as long as its values. */
    struct frame *frame;         /* An innermost one at the place. Its numbers may be made up. */

    /* Whether a number may be computed only where it is sure to be the value. Otherwise it may be,
     * and a read that may be needed is noted. */
    bool must_be_sure;
    bool has_entry_record;

    /* At an instruction that returns, the result; locals are then those kept from the entry. */
    const struct prospect *returned;

    UT_array reads;   /* struct foreseen_read */
    bool is_doubtful; /* Something else may be needed too. */
};

struct forecast forecast_new(struct evaluator *evaluator, struct frame *frame);
void forecast_free(struct forecast *forecast);

#define AUTO_FORECAST CLEANUP(forecast_free)

static inline struct arena *forecast_arena(const struct forecast *forecast)
{
    return &forecast->evaluator->arena;
}

void forecast_read(struct forecast *forecast, const struct term *address, uint64_t size);

/* The low `bit_size` bits of a DWARF register; or PIECE_WHOLE, for as many as it has. */
struct part forecast_register(struct forecast *forecast, uint64_t dwarf, uint64_t bit_size);

/* Each of these notes what making such a value reads. */
struct prospect prospect_of_parts(struct forecast *forecast, const struct type *type,
                                  const struct part *parts, size_t count);
struct prospect prospect_at(struct forecast *forecast, const struct type *type,
                            const struct term *address);
struct prospect prospect_of_number(struct forecast *forecast, const struct type *type,
                                   const struct term *number);

/* What stands `bit_offset` bits into it. */
struct prospect prospect_inside(struct forecast *forecast, struct prospect whole,
                                const struct type *type, uint64_t bit_offset, uint64_t bit_size);
struct prospect prospect_member(struct forecast *forecast, struct prospect whole,
                                const struct member *member);

/* One of which nothing can be foreseen, not even what it reads. */
struct prospect prospect_unforeseen(struct forecast *forecast, const struct type *type);

/* Notes that all of its bytes are read. */
void prospect_read(struct forecast *forecast, struct prospect prospect);

/* Notes what value_string reads. */
void prospect_read_string(struct forecast *forecast, struct prospect prospect);

/* A scalar's bits, extended to 64 as its type says. */
const struct term *prospect_bits(struct forecast *forecast, struct prospect prospect);

/* The same, but NULL for a float. */
const struct term *prospect_integer(struct forecast *forecast, struct prospect prospect);

const struct term *prospect_address(struct forecast *forecast, struct prospect prospect);
