/* A type's members and holes in the order of their offsets, for the files behind type_layout.h. */
#pragma once

#include "base/buffer.h"
#include "base/containers.h"
#include "dwarf/value/type.h"

struct layout {
    struct buffer *out;
    struct evaluator *evaluator;
    unsigned depth, rows;
};

/* A member, a Rust enum's variant, or a hole. Offsets are from the start of the outermost type. */
struct row {
    const struct member *member; /* NULL for a hole. */
    const struct type *type;
    uint64_t bit_offset, bit_size;
    bool is_variant, is_padding;
    size_t order;
};

/* The rows (struct row) inside `whole`, for the caller to free. */
UT_array layout_rows(const struct layout *layout, struct row whole);
/* Whether a member's own rows are shown too. Counts it against the limit. */
bool layout_opens(struct layout *layout, const struct row *row);

/* Whether it is a struct or union that is defined. */
bool layout_is_composite(const struct type *type);
/* "struct", "class", "union" or "enum". */
const char *layout_keyword(const struct type *type);
/* Appends the number of one of the type's enumerators. */
void layout_add_enumerator(struct buffer *out, struct evaluator *evaluator, const struct type *type,
                           int128_t number);
