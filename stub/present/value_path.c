/* An expression for the child of a value. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "stub/present/value.h"
#include "stub/present/value_cursor.h"

enum {
    KEY_MAX_LENGTH = 200
};

/* Whether a postfix operator can follow the expression without parentheses. */
static bool binds_tightly(const char *path)
{
    int depth = 0;
    for (const char *at = path; *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (at[0] == '-' && at[1] == '>')
            at++;
        else if (*at == '"' && strchr(at + 1, '"'))
            at = strchr(at + 1, '"');
        else if (depth == 0 && !isalnum((unsigned char)*at) && !strchr("_$.:]", *at))
            return false;
    }
    return true;
}

static const char *tight(struct evaluator *evaluator, const char *path)
{
    return binds_tightly(path) ? path : evaluator_printf(evaluator, "(%s)", path);
}

/* NULL unless it is an integer or a plain text. */
static const char *literal_for(const struct value *key)
{
    AUTO_BUFFER struct buffer text = { 0 };
    if (value_is_number(key) && key->type->kind == TYPE_INTEGER &&
        key->type->size <= sizeof(uint64_t) && value_integer(key) > INT64_MIN &&
        render_scalar(&text, key))
        return evaluator_printf(key->evaluator, "%s", text.data);
    if (key->type->kind == TYPE_STRUCT && value_has_text(key) &&
        value_text(key, KEY_MAX_LENGTH, &text) == STRING_COMPLETE &&
        text_needs_no_escapes(text.data, text.size))
        return evaluator_printf(key->evaluator, "\"%s\"", buffer_text(&text));
    return NULL;
}

static const char *path_of_element(const struct value_cursor *cursor, const char *path)
{
    struct evaluator *evaluator = cursor->value->evaluator;
    const struct printed_child *child = &cursor->child;
    if (!child->key)
        return evaluator_printf(
            evaluator, "%s[%" PRId64 "]", path,
            (int64_t)(child->position + (uint64_t)cursor->value->type->first_index));
    const char *key = child->has_own_key ? literal_for(child->key) : NULL;
    if (key)
        return evaluator_printf(evaluator, "%s[%s]", path, key);
    const char *half = child->label ? "" : child->entry->type->is_rust ? ".1" : ".second";
    return evaluator_printf(evaluator, "$_entry(%s, %" PRIu64 ")%s", path, child->position, half);
}

static bool is_member_of(const struct value *whole, const struct value *part)
{
    const struct value *member = value_member(whole, part->name);
    return member && member->location.pieces == part->location.pieces &&
           member->bit_offset == part->bit_offset && member->type->size == part->type->size;
}

/* As in tuple[1] and object["[size]"]. */
static const char *path_of_item(const struct value_cursor *cursor, const char *path,
                                const char *name)
{
    struct evaluator *evaluator = cursor->value->evaluator;
    size_t digits = *name == '[' ? strspn(name + 1, "0123456789") : 0;
    if (digits && !strcmp(name + 1 + digits, "]") && cursor->shape != SHAPE_ELEMENTS)
        return evaluator_printf(evaluator, "%s%s", path, name);
    return text_needs_no_escapes(name, strlen(name))
               ? evaluator_printf(evaluator, "%s[\"%s\"]", path, name)
               : NULL;
}

/* NULL if it cannot be told. */
static const char *path_of_object(const struct value_cursor *cursor, const char *path)
{
    struct evaluator *evaluator = cursor->value->evaluator;
    uint64_t address;
    for (unsigned i = 0; i < cursor->boxes; i++)
        path = evaluator_printf(evaluator, "*%s", path);
    if (cursor->opened->synthetic)
        return NULL;
    if (!cursor->dynamic_type || cursor->value->type->kind == TYPE_POINTER ||
        cursor->shape == SHAPE_POINTER)
        return tight(evaluator, path);
    if (!value_address(cursor->object, &address))
        return NULL;
    const char *name = cursor->dynamic_type, *anonymous = "(anonymous namespace)::";
    name += strncmp(name, anonymous, strlen(anonymous)) ? 0 : strlen(anonymous);
    return evaluator_printf(evaluator,
                            cursor->is_pointee ? "((%s *)0x%" PRIx64 ")" : "({%s}0x%" PRIx64 ")",
                            name, address);
}

const char *value_cursor_path(struct value_cursor *cursor, uint64_t index, const char *path)
{
    struct evaluator *evaluator = cursor->value->evaluator;
    if (!path || cursor->value->type->kind == TYPE_COMPLEX ||
        !(path = path_of_object(cursor, path)))
        return NULL;
    const char *held_name = cursor->printer_has_children ? cursor->printed->held_name : NULL;
    if (cursor->shape == SHAPE_POINTER)
        return held_name ? path_of_item(cursor, path, held_name)
                         : evaluator_printf(evaluator, "*%s", path);
    const struct value *part = value_cursor_seek(cursor, index);
    if (cursor->child.is_break || part->synthetic || (!part->name && !cursor->child.is_element))
        return NULL;
    if (cursor->child.is_element)
        return path_of_element(cursor, path);
    const char *star = cursor->is_pointee ? "*" : "";
    if (part->is_base)
        return evaluator_printf(evaluator, "(%s)%s%s", part->name, star, path);
    if (cursor->printer_has_children && !is_member_of(cursor->object, part))
        return path_of_item(
            cursor, tight(evaluator, evaluator_printf(evaluator, "%s%s", star, path)), part->name);
    return evaluator_printf(evaluator, "%s%s%s", path, cursor->is_pointee ? "->" : ".", part->name);
}
