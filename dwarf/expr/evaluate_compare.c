/* The nodes that compare or measure text, and that search a container for a key. */
#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/evaluate.h"
#include "dwarf/expr/printed.h"

/* As value_text(), for the value of `operand`. */
static enum string_end operand_text(const struct node *operand, const struct value *value,
                                    size_t limit, struct buffer *text)
{
    if (!operand->holds_nuls)
        return value_text(value, limit, text);
    buffer_add(text, operand->token.text, MIN(operand->token.size, limit));
    return operand->token.size > limit ? STRING_TOO_LONG : STRING_COMPLETE;
}

/* The key that is sought. */
struct sought {
    const struct value *value;
    bool is_text;
    bool converts; /* To the type of the keys, as an argument does in C++. */
    struct buffer text, other;
};

/* NULL if it could be told whether they are equal; else an unknown value. */
static const struct value *compare_key(struct sought *sought, const struct value *key,
                                       bool *is_equal)
{
    if (sought->is_text) {
        buffer_truncate(&sought->other, 0);
        if (value_text(key, sought->text.size + 1, &sought->other) == STRING_UNKNOWN)
            return value_unknown(key->evaluator, key->type, key->state ?: VALUE_UNREADABLE,
                                 key->reason ?: "a key cannot be read");
        *is_equal =
            sought->other.size == sought->text.size &&
            !memcmp(buffer_text(&sought->other), buffer_text(&sought->text), sought->text.size);
        return NULL;
    }
    while (key->type->is_rust && key->type->kind == TYPE_POINTER && *key->type->name != '*' &&
           sought->value->type->kind != TYPE_POINTER && key->state == VALUE_OK)
        key = value_dereference(key);
    if (!value_is_number(key))
        return key;
    bool converts = sought->converts || key->type->kind == TYPE_FLOAT;
    const struct value *number = converts ? expr_convert(sought->value, key->type) : sought->value;
    if (!value_is_number(number))
        return number;
    *is_equal = number->type->kind == TYPE_FLOAT ? value_float(key) == value_float(number)
                                                 : value_integer(key) == value_integer(number);
    return NULL;
}

/* Counts the elements that have the key, up to `enough`, and sets *last to the last of them. */
static const struct value *find_matches(const struct node *node, struct printed *printed,
                                        struct sought *sought, uint64_t enough, uint64_t *matches,
                                        const struct value **last)
{
    struct arena *arena = &printed->object->evaluator->arena;
    bool is_whole;
    for (uint64_t i = 0, known = 0; *matches < enough; i++) {
        /* In long strides, since only a long walk can tell that a printer's loop has no end. */
        if (i == known)
            known = printed_count(printed, CHILDREN_ELEMENTS, 2 * i + 1, &is_whole);
        if (i >= known)
            break;
        void *mark = arena_mark(arena);
        struct printed_child child = printed_child(printed, CHILDREN_ELEMENTS, i);
        if (node->kind == NODE_LOOKUP && !child.key && !child.is_break)
            return NULL;
        bool is_equal = false;
        const struct value *unknown =
            child.is_break ? child.value : compare_key(sought, child.key ?: child.value, &is_equal);
        if (unknown)
            return result_unknown_like(node, unknown);
        *matches += is_equal;
        if (is_equal)
            *last = child.value;
        else
            arena_release(arena, mark);
    }
    return NULL;
}

/* Whatever compares them, equal keys match. So only a key that has been found settles the answer,
 * where one is all that is asked for or all that there can be. */
static bool may_match_others(const struct node *node, struct printed *printed, uint64_t matches)
{
    bool is_whole, has_repeats = printed->kind != PRINTER_SET && printed->kind != PRINTER_MAP;
    if (!node->has_own_comparison || !printed_count(printed, CHILDREN_ELEMENTS, 1, &is_whole))
        return false;
    return !matches || (has_repeats && (node->kind != NODE_COUNT || node->type->kind != TYPE_BOOL));
}

static const struct value *search(const struct expr_context *context, const struct node *node,
                                  uint64_t enough, uint64_t *matches, const struct value **last)
{
    struct printed *printed;
    struct sought sought = { operand_object(context, node, 1), .converts = !node->is_strict };
    const struct value *unknown = operand_printed(context, node, &printed);
    sought.is_text = value_has_text(sought.value);
    if (unknown || (!sought.is_text && !value_is_number(sought.value)))
        return unknown ?: result_unknown_like(node, sought.value);
    if (sought.is_text && operand_text(node->operands[1], sought.value, EXPR_MAX_STRING,
                                       &sought.text) != STRING_COMPLETE)
        unknown = result_failed(context, node, "the key cannot be read to its end");
    unknown = unknown ?: find_matches(node, printed, &sought, enough, matches, last);
    if (!unknown && may_match_others(node, printed, *matches))
        unknown = result_failed(context, node,
                                "its own comparison, which dwstub cannot call, may take another "
                                "key for this one");
    buffer_free(&sought.text);
    buffer_free(&sought.other);
    return unknown;
}

const struct value *evaluate_lookup(const struct expr_context *context, const struct node *node)
{
    uint64_t matches = 0;
    const struct value *found = NULL, *unknown = search(context, node, 1, &matches, &found);
    return unknown
               ?: found ? result_conformed(context, node, found)
                        : result_failed(context, node, "there is no such key");
}

const struct value *evaluate_count(const struct expr_context *context, const struct node *node)
{
    uint64_t matches = 0;
    const struct value *found;
    return search(context, node, node->type->kind == TYPE_BOOL ? 1 : UINT64_MAX, &matches, &found)
               ?: value_from_integer(context->evaluator, node->type, matches);
}

static const struct value *explain_no_text(const struct expr_context *context,
                                           const struct node *node, const struct value *value,
                                           bool *is_absent)
{
    value = value_unwrapped(value);
    const struct printed *printed = printed_open(value);
    if (value->state != VALUE_OK || (printed && printed->problem))
        return result_unknown_like(node, printed ? printed->problem : value);
    if (!printed || !printed->is_optional || printed->held)
        return result_failed(context, node, "this is not a string");
    if (!is_absent)
        return result_failed(context, node, "it holds no value");
    *is_absent = true;
    return NULL;
}

/* Reads at most `limit` bytes of an operand's text. Gives NULL, or the unknown result. An empty
 * optional sets *is_absent, if that is given. */
static const struct value *read_text(const struct expr_context *context, const struct node *node,
                                     size_t index, size_t limit, struct buffer *text,
                                     bool *is_absent)
{
    const struct value *value = operand_object(context, node, index);
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    if (!value_has_text(value))
        return explain_no_text(context, node, value, is_absent);
    enum string_end end = operand_text(node->operands[index], value, limit, text);
    if (end == STRING_UNKNOWN)
        return value_unknown(context->evaluator, node->type, VALUE_UNREADABLE,
                             "the string cannot be read to its end");
    if (end == STRING_TOO_LONG && limit >= EXPR_MAX_STRING)
        return result_failed(context, node, "the string is too long");
    return NULL;
}

const struct value *evaluate_strlen(const struct expr_context *context, const struct node *node)
{
    AUTO_BUFFER struct buffer text = { 0 };
    const struct value *unknown = read_text(context, node, 0, EXPR_MAX_STRING, &text, NULL);
    return unknown ? unknown : value_from_integer(context->evaluator, node->type, text.size);
}

/* All of a Fortran string or a character, without the blanks that end it. */
static const struct value *read_trimmed(const struct expr_context *context, const struct node *node,
                                        size_t index, struct buffer *text)
{
    const struct value *value = operand_object(context, node, index);
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    if (value->type->is_character)
        value = value_reinterpret(value, type_array_of(context->evaluator, value->type, 1));
    if (node->operands[index]->kind == NODE_LITERAL)
        buffer_add(text, node->operands[index]->token.text, node->operands[index]->token.size);
    else if (value_characters(value, EXPR_MAX_STRING, text) != STRING_COMPLETE)
        return result_failed(context, node, "the string cannot be read to its end");
    while (text->size && text->data[text->size - 1] == ' ')
        buffer_truncate(text, text->size - 1);
    return NULL;
}

const struct value *evaluate_streq(const struct expr_context *context, const struct node *node)
{
    /* A literal goes first, so that no more of the other string is read than can matter. */
    size_t first = node->operands[1]->kind == NODE_LITERAL;
    AUTO_BUFFER struct buffer a = { 0 };
    AUTO_BUFFER struct buffer b = { 0 };
    bool lacks_a = false, lacks_b = false;
    const struct value *unknown =
        node->pads_with_blanks
            ? read_trimmed(context, node, 0, &a) ?: read_trimmed(context, node, 1, &b)
            : read_text(context, node, first, EXPR_MAX_STRING, &a, &lacks_a)
                  ?: read_text(context, node, !first, a.size + 1, &b, &lacks_b);
    if (unknown)
        return unknown;
    return value_from_integer(context->evaluator, node->type,
                              lacks_a == lacks_b && a.size == b.size &&
                                  !memcmp(buffer_text(&a), buffer_text(&b), a.size));
}
