#include "stub/present/value_cursor.h"

#include <inttypes.h>

#include "dwarf/value/dynamic.h"
#include "stub/present/value_text.h"

enum {
    SHOWN_MAX_DEPTH = 20,
    REPEAT_THRESHOLD = 10,
    REPEAT_MAX_BYTES = 1 << 16, /* Compared in search of one run of equal elements. */
    BOXES_MAX_COUNT = 8,
};

const struct value_limits value_usual_limits = { .elements = 200, .characters = 200 };

static bool has_target(const struct value *pointer)
{
    enum type_kind kind = pointer->type->target->kind;
    return kind != TYPE_VOID && kind != TYPE_FUNCTION && kind != TYPE_UNSUPPORTED &&
           (pointer->is_synthetic || value_integer(pointer) != 0);
}

struct value_cursor value_cursor_raw(const struct value *value)
{
    struct value_cursor cursor = { value, .value = value, .object = value };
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

static void count_children(struct value_cursor *cursor, uint64_t enough)
{
    bool is_whole;
    cursor->count = printed_count(cursor->printed, cursor->which, enough, &is_whole);
    cursor->has_more = !is_whole;
}

static struct value_cursor open_printed(struct printed *printed)
{
    struct value_cursor cursor = value_cursor_raw(printed->problem ?: printed->stands_for ?: printed->object);
    cursor.printed = printed;
    cursor.is_text = !printed->problem && (printed->text || value_is_string(cursor.value));
    if (printed->problem || printed->stands_for)
        return cursor;
    if (printed->is_holder) {
        cursor.shape = SHAPE_POINTER;
        cursor.count = printed->held != NULL;
    } else if (printed->has_children) {
        cursor.shape = printed->has_elements ? SHAPE_ELEMENTS : SHAPE_MEMBERS;
        count_children(&cursor, 1);
    }
    cursor.printer_has_children = printed->is_holder || printed->has_children;
    return cursor;
}

struct value_cursor value_cursor_open(const struct value *value)
{
    enum type_kind kind = value->type->kind;
    struct dynamic dynamic = { 0 };
    if ((kind == TYPE_STRUCT || kind == TYPE_POINTER) && !value->synthetic &&
        !value_is_shown_raw(value))
        dynamic = value_dynamic(value);
    const struct value *object = dynamic.object ?: value;
    struct printed *printed = object->state == VALUE_OK ? printed_open_to_show(object) : NULL;
    struct value_cursor cursor = printed ? open_printed(printed) : value_cursor_raw(object);
    cursor.is_text |= !printed && cursor.shape != SHAPE_LEAF && value_is_string(object);
    cursor.opened = value;
    cursor.object = object;
    cursor.dynamic_type = dynamic.name ?: printed ? printed->dynamic_type : NULL;
    if (!cursor.dynamic_type && printed && cursor.value->type->kind == TYPE_POINTER) {
        dynamic = value_dynamic(cursor.value);
        cursor.dynamic_type = dynamic.name;
        cursor.whole_address = dynamic.address;
    } else if (kind == TYPE_POINTER) {
        cursor.whole_address = dynamic.address;
    }
    return cursor;
}

/* A box that holds a number stays, so that the number is a child which can be set. */
static struct value_cursor open_behind_boxes(const struct value *value)
{
    struct value_cursor cursor = value_cursor_raw(value);
    cursor = value_cursor_open(value->type->kind == TYPE_REFERENCE
                                   ? value_cursor_inherit(&cursor, value_dereference(value))
                                   : value);
    while (cursor.printed && cursor.printed->held && !cursor.printed->problem &&
           !cursor.printed->held_name && cursor.boxes < BOXES_MAX_COUNT) {
        struct value_cursor inner = value_cursor_open(cursor.printed->held);
        if (inner.shape == SHAPE_LEAF)
            break;
        inner.boxes = cursor.boxes + 1;
        cursor = inner;
    }
    cursor.opened = value;
    return cursor;
}

struct value_cursor value_cursor_resume(const struct value *value, struct bookmarks *bookmarks)
{
    struct value_cursor cursor = open_behind_boxes(value);
    if (bookmarks && cursor.printer_has_children)
        printed_use_bookmarks(cursor.printed, bookmarks);
    if (cursor.has_more)
        count_children(&cursor, UINT64_MAX);
    return cursor;
}

struct value_cursor value_cursor_expand(const struct value *value)
{
    return value_cursor_resume(value, NULL);
}

struct value_cursor value_cursor_elements(const struct value *value)
{
    struct value_cursor cursor = open_behind_boxes(value);
    struct printed *printed =
        cursor.shape == SHAPE_ELEMENTS ? cursor.printed : printed_open(cursor.object);
    if (printed) { /* Even where it is shown raw. */
        cursor = open_printed(printed);
        cursor.opened = value;
    }
    cursor.which = CHILDREN_ELEMENTS;
    if (cursor.printer_has_children && cursor.shape == SHAPE_ELEMENTS)
        count_children(&cursor, UINT64_MAX);
    return cursor;
}

void value_cursor_follow(struct value_cursor *cursor)
{
    if (cursor->shape != SHAPE_POINTER || !cursor->count || cursor->printer_has_children)
        return;
    struct value_cursor target =
        value_cursor_open(value_cursor_inherit(cursor, value_dereference(cursor->value)));
    if (target.shape == SHAPE_MEMBERS) {
        target.opened = cursor->opened;
        target.boxes = cursor->boxes;
        target.is_pointee = true;
        *cursor = target;
    }
}

const struct value *value_cursor_inherit(const struct value_cursor *cursor,
                                         const struct value *child)
{
    bool wants_hex = cursor->opened->wants_hex || cursor->value->wants_hex;
    if (!wants_hex && !cursor->opened->wants_raw)
        return child;
    struct value *heir = value_copy(child);
    heir->wants_hex |= wants_hex;
    heir->wants_raw |= cursor->opened->wants_raw;
    return heir;
}

static const struct value *renamed(const struct value *value, const char *name)
{
    struct value *copy = value_copy(value);
    copy->name = name;
    return copy;
}

static const char *name_of_child(const struct value_cursor *cursor, struct value_budget budget)
{
    const struct printed_child *child = &cursor->child;
    AUTO_BUFFER struct buffer name = { 0 };
    if (child->label) {
        text_add_phrase(&name, cursor, child->label, budget);
    } else if (child->is_element) {
        buffer_add_char(&name, '[');
        if (child->key)
            text_add_value(&name, value_cursor_inherit(cursor, child->key), budget);
        else
            buffer_add_decimal(&name, child->position, 0);
        buffer_add_char(&name, ']');
    } else {
        return child->value->name;
    }
    return arena_copy(&child->value->evaluator->arena, buffer_text(&name), name.size + 1);
}

static const struct value *read_target(const struct value_cursor *cursor)
{
    const struct printed *box = cursor->printer_has_children ? cursor->printed : NULL;
    const char *name = box ? box->held_name : NULL;
    return renamed(
        box ? box->held : value_dereference(cursor->value),
        name ?: evaluator_printf(cursor->value->evaluator, "*%s", cursor->opened->name ?: ""));
}

static void read_child(struct value_cursor *cursor, uint64_t index, struct value_budget budget)
{
    const struct value *value = cursor->value;
    struct printed_child *child = &cursor->child;
    *child =
        (struct printed_child){ .is_element = cursor->shape == SHAPE_ELEMENTS, .position = index };
    if (index >= cursor->count) {
        child->value =
            value_unknown(value->evaluator, value->type, VALUE_ERROR, "it is no longer there");
    } else if (cursor->shape == SHAPE_POINTER) {
        child->value = read_target(cursor);
    } else if (!cursor->printer_has_children) {
        child->value = value_part(value, index);
    } else {
        *child = printed_child(cursor->printed, cursor->which, index);
        child->value = cursor->which == CHILDREN_ELEMENTS
                           ? child->entry
                           : renamed(child->value, name_of_child(cursor, budget));
    }
    child->value = value_cursor_inherit(cursor, child->value);
    cursor->next = index + 1;
}

/* An editor tells children apart by their names alone. */
const struct value *value_cursor_seek(struct value_cursor *cursor, uint64_t index)
{
    struct printed_child *child = &cursor->child;
    if (child->value && cursor->next == index + 1)
        return child->value;
    read_child(cursor, index,
               (struct value_budget){ &value_usual_limits, 0, &(unsigned){ SHOWN_MAX_PARTS } });
    if (child->key && cursor->printed->kind == PRINTER_MULTIMAP && cursor->which == CHILDREN_ALL)
        child->value =
            renamed(child->value, evaluator_printf(child->value->evaluator, "%s #%" PRIu64,
                                                   child->value->name, child->position));
    return child->value;
}

enum string_end value_cursor_text(const struct value_cursor *cursor, size_t limit,
                                  struct buffer *out)
{
    return cursor->printed && cursor->printed->text ? printed_read_text(cursor->printed, limit, out)
                                                    : value_string(cursor->value, limit, out);
}

bool value_budget_take(struct value_budget budget)
{
    if (budget.depth > SHOWN_MAX_DEPTH || !*budget.parts)
        return false;
    --*budget.parts;
    return true;
}

const struct value *value_cursor_next(struct value_cursor *cursor, struct value_budget budget)
{
    if (cursor->has_more && cursor->next >= cursor->count)
        count_children(cursor, cursor->next + budget.limits->elements + 1);
    if (cursor->next >= cursor->count || cursor->child.is_break ||
        (cursor->shape == SHAPE_ELEMENTS && cursor->shown >= budget.limits->elements) ||
        !value_budget_take(budget))
        return NULL;
    read_child(cursor, cursor->next, budget);
    cursor->shown += cursor->child.is_element;
    return cursor->child.value;
}

uint64_t value_cursor_skip_repeats(struct value_cursor *cursor)
{
    uint8_t first[64], other[sizeof first];
    uint64_t index = cursor->next - 1, length = 1;
    bool is_array = cursor->shape == SHAPE_ELEMENTS && !cursor->printer_has_children &&
                    !cursor->value->type->stride;
    uint64_t size = is_array ? cursor->value->type->target->size : 0;
    if (cursor->count - index < REPEAT_THRESHOLD || size == 0 || size > sizeof first ||
        value_read(cursor->value, index * size, first, size) < size)
        return 0;
    while (index + length < cursor->count && length * size < REPEAT_MAX_BYTES &&
           value_read(cursor->value, (index + length) * size, other, size) == size &&
           memcmp(first, other, size) == 0)
        length++;
    if (length < REPEAT_THRESHOLD)
        return 0;
    cursor->child.value = NULL;
    cursor->next += length - 1;
    cursor->shown += REPEAT_THRESHOLD - 1;
    return length;
}

const struct value *value_cursor_target(const struct value_cursor *cursor,
                                        struct value_budget budget)
{
    const struct value *value = cursor->value;
    if (cursor->shape != SHAPE_POINTER || budget.depth > SHOWN_MAX_DEPTH)
        return NULL;
    if (cursor->printer_has_children)
        return cursor->count ? value_cursor_inherit(cursor, renamed(cursor->printed->held,
                                                                    cursor->printed->held_name))
                             : NULL;
    if ((!value->is_synthetic && value->type->kind != TYPE_REFERENCE) ||
        value->type->target->kind == TYPE_VOID)
        return NULL;
    return value_cursor_inherit(cursor, value_peek(value));
}
