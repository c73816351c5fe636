/* What the text and the JSON of a value share. */
#pragma once

#include "stub/present/value.h"

/* How much of one value has been shown. */
struct render_budget {
    unsigned depth;
    unsigned parts;
};

/* Whether one more part, the one at `index` of `value`, may be shown; counts it if so. */
bool render_may_show(struct render_budget *budget, const struct value *value, uint64_t index);

static inline bool render_has_parts(const struct type *type)
{
    return type->kind >= TYPE_COMPLEX && type->kind <= TYPE_UNION;
}

/* Appends a value that is VALUE_OK in the form of the JSON's `value`, if it has one. */
bool render_scalar(struct buffer *out, const struct value *value);

/* Appends "main" or "table+8" for a pointer into a symbol or a function, or returns false. */
bool render_symbol(struct buffer *out, const struct value *value);

/* What is shown beside an implicit pointer, or in place of a reference; NULL for other values. */
const struct value *render_target(const struct value *value);
