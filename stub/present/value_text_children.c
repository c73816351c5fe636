/* Members and elements as text: in gdb's manner, or as Rust's Debug has them. */
#include <inttypes.h>

#include "dwarf/source/names.h"
#include "stub/present/value_text.h"

struct punctuation {
    const char *opening, *closing;
    const char *after_name; /* NULL if members go without names. */
    bool is_rust;
};

static bool is_tuple_like(const struct value *value)
{
    size_t count;
    const struct member *members = type_members(value->type, &count);
    return count && !strcmp(members->name ?: "", "__0");
}

/* Appends the name with which a struct begins. */
static struct punctuation begin_in_rust(struct buffer *out, const struct value_cursor *cursor)
{
    const struct member *discriminant;
    const struct type *type = cursor->value->type;
    if (cursor->shape == SHAPE_ELEMENTS &&
        !(cursor->printed && cursor->printed->kind >= PRINTER_SET))
        return (struct punctuation){ "[", "]", ": ", true };
    if (cursor->printer_has_children)
        return (struct punctuation){ "{", "}", ": ", true };
    if (type_has_variants(type, &discriminant))
        return (struct punctuation){ "", "", NULL, true };
    const char *name = type_own_name(type);
    if (*name == '(')
        return (struct punctuation){ "(", cursor->count == 1 ? ",)" : ")", NULL, true };
    name = name_last_part(name);
    buffer_add(out, name, name_plain_length(name));
    if (!cursor->count)
        return (struct punctuation){ "", "", NULL, true };
    return is_tuple_like(cursor->value) ? (struct punctuation){ "(", ")", NULL, true }
                                        : (struct punctuation){ " { ", " }", ": ", true };
}

static void add_name(struct buffer *out, const struct printed_child *child,
                     struct punctuation marks)
{
    const char *name = child->value->name;
    if (!name || !marks.after_name || (child->is_element && !child->key && !child->label))
        return;
    if (child->value->is_base)
        buffer_printf(out, "<%s>", name);
    else if (marks.is_rust && child->key && !child->label)
        buffer_add(out, name + 1, strlen(name) - 2);
    else
        buffer_add_text(out, name);
    buffer_add_text(out, marks.after_name);
}

void text_add_children(struct buffer *out, struct value_cursor *cursor, struct value_budget budget)
{
    bool is_rust = cursor->value->type->is_rust || cursor->object->type->is_rust;
    struct punctuation marks =
        is_rust ? begin_in_rust(out, cursor) : (struct punctuation){ "{", "}", " = ", false };
    buffer_add_text(out, marks.opening);
    for (const struct value *child; (child = value_cursor_next(cursor, budget));) {
        if (cursor->next > 1)
            buffer_add_text(out, ", ");
        add_name(out, &cursor->child, marks);
        text_add_value(out, child, budget);
        uint64_t repeats = value_cursor_skip_repeats(cursor);
        if (repeats)
            buffer_printf(out, " <repeats %" PRIu64 " times>", repeats);
    }
    if (cursor->next < cursor->count)
        buffer_add_text(out, "...");
    buffer_add_text(out, marks.closing);
}
