/* For the files that make values. */
#pragma once

#include "dwarf/machine/cell.h"
#include "dwarf/value/value.h"

/* A value that has a type and a location, but has not been read. */
struct value *value_new(struct evaluator *evaluator, const struct type *type,
                        struct location location);

/* Another that shares the location, frame and liveness of `source`. */
struct value *value_derive(const struct value *source, const struct type *type);

/* Another object that was found through `source`. */
struct value *value_derive_at(const struct value *source, const struct type *type,
                              uint64_t address);

/* Gives a value that has not been read another place. */
void value_move_to(struct value *value, uint64_t address);
/* Finishes such a value: works out its array bounds, state and origin, and reads it if it is a
 * scalar. `live_reads` is the view's count from before its location was worked out. */
struct value *value_load(struct value *value, uint64_t live_reads);

/* What is made from `source` but cannot be known. */
struct value *value_derive_unknown(const struct value *source, const struct type *type,
                                   enum value_state state, const char *reason);
/* The same for `value` itself, which it returns. */
struct value *value_make_unknown(struct value *value, enum value_state state, const char *reason);

/* For a `dyn Trait` whose vtable tells nothing. */
static inline struct value *value_derive_untold(const struct value *source, const struct type *type)
{
    return value_derive_unknown(source, type, VALUE_OPTIMIZED_OUT,
                                "the debug information gives its vtable no type, or several");
}

static inline uint64_t value_bits(const struct value *value)
{
    return value->bit_size > 0 ? value->bit_size : 8 * value->type->size;
}

static inline struct cell_type integer_layout(const struct type *type, uint64_t bits)
{
    return (struct cell_type){ .kind = type->is_signed ? CELL_SIGNED : CELL_UNSIGNED,
                               .width = (unsigned)bits };
}
