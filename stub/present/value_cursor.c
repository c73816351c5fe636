#include "stub/present/value_cursor.h"

#include <ctype.h>

#include "dwarf/value/library.h"

enum {
    SHOWN_MAX_ELEMENTS = 200, /* Of each array. */
    SHOWN_MAX_DEPTH = 20,
    SHOWN_MAX_PARTS = 2000,
    REPEAT_THRESHOLD = 10,
    REPEAT_MAX_BYTES = 1 << 16, /* Compared in search of one run of equal elements. */
};

static bool has_target(const struct value *pointer)
{
    enum type_kind kind = pointer->type->target->kind;
    return kind != TYPE_VOID && kind != TYPE_FUNCTION && kind != TYPE_UNSUPPORTED &&
           (pointer->is_synthetic || value_integer(pointer) != 0);
}

struct value_cursor value_cursor_raw(const struct value *value)
{
    struct value_cursor cursor = { value, .value = value };
    enum type_kind kind = value->state == VALUE_OK ? value->type->kind : TYPE_VOID;
    if (kind == TYPE_POINTER || kind == TYPE_REFERENCE) {
        cursor.shape = SHAPE_POINTER;
        cursor.count = has_target(value);
    } else if (kind >= TYPE_COMPLEX && kind <= TYPE_UNION) {
        cursor.shape = kind == TYPE_ARRAY ? SHAPE_ELEMENTS : SHAPE_MEMBERS;
        cursor.count = value_part_count(value);
    }
    return cursor;
}

struct value_cursor value_cursor_open(const struct value *value)
{
    struct value_cursor cursor = value_cursor_raw(value);
    if (cursor.shape == SHAPE_LEAF)
        return cursor;
    cursor.is_text = value_is_string(value);
    const struct value *contents = cursor.is_text ? NULL : library_contents(value);
    if (contents && contents->state == VALUE_OK)
        cursor = value_cursor_raw(contents);
    cursor.opened = value;
    return cursor;
}

struct value_cursor value_cursor_expand(const struct value *value)
{
    struct value_cursor cursor =
        value_cursor_open(value->type->kind == TYPE_REFERENCE ? value_dereference(value) : value);
    cursor.opened = value;
    return cursor;
}

void value_cursor_follow(struct value_cursor *cursor)
{
    if (cursor->shape != SHAPE_POINTER || !cursor->count)
        return;
    struct value_cursor target = value_cursor_open(value_dereference(cursor->value));
    if (target.shape == SHAPE_MEMBERS && target.value == target.opened) {
        target.opened = cursor->opened;
        target.is_pointee = true;
        *cursor = target;
    }
}

/* What the user asked of a value holds for all that is in it. */
static const struct value *inherit(const struct value_cursor *cursor, const struct value *child)
{
    if (!cursor->opened->wants_hex)
        return child;
    struct value *in_hex = value_copy(child);
    in_hex->wants_hex = true;
    return in_hex;
}

static const struct value *read_child(const struct value_cursor *cursor, uint64_t index)
{
    const struct value *value = cursor->value;
    if (index >= cursor->count)
        return value_unknown(value->evaluator, value->type, VALUE_ERROR, "it is no longer there");
    if (cursor->shape != SHAPE_POINTER)
        return value_part(value, index);
    struct value *target = value_copy(value_dereference(value));
    target->name = evaluator_printf(value->evaluator, "*%s", cursor->opened->name ?: "");
    return target;
}

const struct value *value_cursor_seek(struct value_cursor *cursor, uint64_t index)
{
    if (!cursor->child || cursor->next != index + 1)
        cursor->child = inherit(cursor, read_child(cursor, index));
    cursor->next = index + 1;
    return cursor->child;
}

/* Whether a postfix operator can follow the expression without parentheses. */
static bool binds_tightly(const char *path)
{
    for (const char *at = path; *at; at++) {
        if (at[0] == '-' && at[1] == '>')
            at++;
        else if (!isalnum((unsigned char)*at) && !strchr("_$.:[]", *at))
            return false;
    }
    return true;
}

const char *value_cursor_path(struct value_cursor *cursor, uint64_t index, const char *path)
{
    struct evaluator *evaluator = cursor->value->evaluator;
    if (!path || cursor->value->type->kind == TYPE_COMPLEX)
        return NULL;
    if (!binds_tightly(path))
        path = evaluator_printf(evaluator, "(%s)", path);
    if (cursor->shape == SHAPE_POINTER)
        return evaluator_printf(evaluator, "*%s", path);
    if (cursor->shape == SHAPE_ELEMENTS)
        return evaluator_printf(evaluator, "%s[%ju]", path, (uintmax_t)index);
    const struct value *part = value_cursor_seek(cursor, index);
    if (part->is_base)
        return evaluator_printf(evaluator, "(%s)%s%s", part->name, cursor->is_pointee ? "*" : "",
                                path);
    if (!part->name)
        return NULL;
    return evaluator_printf(evaluator, "%s%s%s", path, cursor->is_pointee ? "->" : ".", part->name);
}

const struct value *value_cursor_next(struct value_cursor *cursor, struct value_budget budget)
{
    if (cursor->next >= cursor->count || budget.depth > SHOWN_MAX_DEPTH ||
        (cursor->shape == SHAPE_ELEMENTS && cursor->shown++ >= SHOWN_MAX_ELEMENTS) ||
        (*budget.parts)++ >= SHOWN_MAX_PARTS)
        return NULL;
    return value_cursor_seek(cursor, cursor->next);
}

uint64_t value_cursor_skip_repeats(struct value_cursor *cursor)
{
    uint8_t first[64], other[sizeof first];
    uint64_t index = cursor->next - 1, length = 1;
    uint64_t size = cursor->shape == SHAPE_ELEMENTS ? cursor->value->type->target->size : 0;
    if (cursor->count - index < REPEAT_THRESHOLD || size == 0 || size > sizeof first ||
        value_read(cursor->value, index * size, first, size) < size)
        return 0;
    while (index + length < cursor->count && length * size < REPEAT_MAX_BYTES &&
           value_read(cursor->value, (index + length) * size, other, size) == size &&
           memcmp(first, other, size) == 0)
        length++;
    if (length < REPEAT_THRESHOLD)
        return 0;
    cursor->child = NULL;
    cursor->next += length - 1;
    cursor->shown += REPEAT_THRESHOLD - 1;
    return length;
}

const struct value *value_cursor_target(const struct value_cursor *cursor,
                                        struct value_budget budget)
{
    const struct value *value = cursor->value;
    if (cursor->shape != SHAPE_POINTER || budget.depth > SHOWN_MAX_DEPTH ||
        (!value->is_synthetic && value->type->kind != TYPE_REFERENCE))
        return NULL;
    return value->type->target->kind == TYPE_VOID ? NULL : inherit(cursor, value_peek(value));
}
