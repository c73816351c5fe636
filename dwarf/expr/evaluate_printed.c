/* The nodes that ask a printer, and those that only printers use. */
#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/evaluate.h"
#include "dwarf/expr/printer.h"
#include "dwarf/value/dynamic.h"

/* Sets *printed, or returns the node's unknown result. */
static const struct value *open_operand(const struct expr_context *context, const struct node *node,
                                        struct printed **printed)
{
    const struct value *operand = operand_object(context, node, 0);
    if (!(*printed = printed_open(operand)))
        return operand->state == VALUE_OK
                   ? result_failed(context, node, "it no longer has a printer")
                   : result_unknown_like(node, operand);
    return (*printed)->problem ? result_unknown_like(node, (*printed)->problem) : NULL;
}

/* The operators further out trust the node's type, but a printer can be replaced, and a broken
 * element has its container's. */
static const struct value *conform(const struct expr_context *context, const struct node *node,
                                   const struct value *value)
{
    const struct type *type = node->type;
    bool is_opaque = type->kind == TYPE_UNSUPPORTED || (type->kind == TYPE_STRUCT && !type->size);
    if (value->type->kind == type->kind &&
        (value->type->size == type->size || type->kind == TYPE_ARRAY))
        return value;
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    return is_opaque ? value : result_failed(context, node, "its printer has been changed");
}

const struct value *evaluate_contents(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    const struct value *unknown = open_operand(context, node, &printed);
    if (unknown)
        return unknown;
    const struct value *contents = printed->pointer ?: printed->held;
    return contents ? conform(context, node, contents)
                    : result_failed(context, node, "it holds no value");
}

const struct value *evaluate_has_value(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    return open_operand(context, node, &printed)
               ?: value_from_integer(context->evaluator, node->type, printed->held != NULL);
}

const struct value *evaluate_item(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    const struct value *unknown = open_operand(context, node, &printed);
    if (unknown)
        return unknown;
    if (printed->held_name && !strcmp(printed->held_name, node->name))
        return conform(context, node, printed->held);
    bool is_whole;
    uint64_t count = printed_count(printed, CHILDREN_NAMED, UINT64_MAX, &is_whole);
    for (uint64_t i = 0; i < count; i++) {
        struct printed_child child = printed_child(printed, CHILDREN_NAMED, i);
        const char *name = child.label ? child.label->text : child.value->name;
        if (name && !strcmp(name, node->name) && !(child.label && child.label->next))
            return conform(context, node, child.value);
    }
    return result_failed(context, node, "this value has no such member");
}

/* Sets *count to all the elements, or to at least `enough`; or returns the unknown result. */
static const struct value *count_elements(const struct node *node, struct printed *printed,
                                          uint64_t enough, uint64_t *count)
{
    bool is_whole;
    *count = printed_count(printed, CHILDREN_ELEMENTS, enough, &is_whole);
    const struct value *breakage = printed_breakage(printed);
    return breakage && *count <= enough ? result_unknown_like(node, breakage) : NULL;
}

const struct value *evaluate_length(const struct expr_context *context, const struct node *node)
{
    const struct type *type = node->operands[0]->type;
    if ((type->kind == TYPE_REFERENCE ? type->target : type)->kind == TYPE_ARRAY) {
        const struct value *array = operand_object(context, node, 0);
        if (array->state != VALUE_OK)
            return result_unknown_like(node, array);
        uint64_t count = array->type->count;
        /* Fortran's size() is of all dimensions. */
        for (const struct type *inner = array->type->target;
             node->number && inner->kind == TYPE_ARRAY && !inner->target->is_character;
             inner = inner->target)
            count *= inner->count;
        return array->type->is_incomplete
                   ? result_failed(context, node, "its length is not known")
                   : value_from_integer(context->evaluator, node->type, count);
    }
    struct printed *printed;
    uint64_t count = 0;
    return open_operand(context, node, &printed)
               ?: count_elements(node, printed, UINT64_MAX, &count)
               ?: value_from_integer(context->evaluator, node->type, count);
}

const struct value *evaluate_element(const struct expr_context *context, const struct node *node)
{
    const struct value *index = node->operands[1] ? operand_scalar(context, node, 1) : NULL;
    if (index && !value_is_number(index))
        return result_unknown_like(node, index);
    int128_t position = index ? value_integer(index) : node->number;
    bool is_near = position >= 0 && position < INT64_MAX;
    struct printed *printed;
    uint64_t count = 0;
    const struct value *unknown =
        open_operand(context, node, &printed)
            ?: count_elements(node, printed, is_near ? (uint64_t)position + 1 : UINT64_MAX, &count);
    if (unknown)
        return unknown;
    position += !index && position < 0 ? count : 0;
    if (position < 0 || position >= count)
        return result_no_such_element(context, node, count);
    return conform(context, node,
                   printed_child(printed, CHILDREN_ELEMENTS, (uint64_t)position).entry);
}

/* As value_text(), for the value of `operand`. A literal of Rust's does not end at a NUL. */
static enum string_end operand_text(const struct node *operand, const struct value *value,
                                    size_t limit, struct buffer *text)
{
    if (operand->kind != NODE_LITERAL || !operand->number)
        return value_text(value, limit, text);
    buffer_add(text, operand->token.text, MIN(operand->token.size, limit));
    return operand->token.size > limit ? STRING_TOO_LONG : STRING_COMPLETE;
}

/* The key that is sought. */
struct sought {
    const struct value *value;
    bool is_text;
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
    *is_equal = key->type->kind == TYPE_FLOAT
                    ? value_float(key) == value_float(expr_convert(sought->value, key->type))
                : sought->value->type->kind == TYPE_FLOAT
                    ? value_float(key) == value_float(sought->value)
                    : value_integer(key) == value_integer(sought->value);
    return NULL;
}

/* Counts the elements that have the key, up to `enough`, and sets *last to the last of them. */
static const struct value *find_matches(const struct node *node, struct printed *printed,
                                        struct sought *sought, uint64_t enough, uint64_t *matches,
                                        const struct value **last)
{
    struct arena *arena = &printed->object->evaluator->arena;
    bool is_whole;
    for (uint64_t i = 0;
         *matches < enough && i < printed_count(printed, CHILDREN_ELEMENTS, i + 1, &is_whole);
         i++) {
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

static const struct value *search(const struct expr_context *context, const struct node *node,
                                  uint64_t enough, uint64_t *matches, const struct value **last)
{
    struct printed *printed;
    struct sought sought = { .value = operand_object(context, node, 1) };
    const struct value *unknown = open_operand(context, node, &printed);
    sought.is_text = value_has_text(sought.value);
    if (unknown || (!sought.is_text && !value_is_number(sought.value)))
        return unknown ?: result_unknown_like(node, sought.value);
    if (sought.is_text && operand_text(node->operands[1], sought.value, EXPR_MAX_STRING,
                                       &sought.text) != STRING_COMPLETE)
        unknown = result_failed(context, node, "the key cannot be read to its end");
    unknown = unknown ?: find_matches(node, printed, &sought, enough, matches, last);
    buffer_free(&sought.text);
    buffer_free(&sought.other);
    return unknown;
}

const struct value *evaluate_lookup(const struct expr_context *context, const struct node *node)
{
    uint64_t matches = 0;
    const struct value *found = NULL, *unknown = search(context, node, 1, &matches, &found);
    return unknown
               ?: found ? conform(context, node, found)
                        : result_failed(context, node, "there is no such key");
}

const struct value *evaluate_count(const struct expr_context *context, const struct node *node)
{
    uint64_t matches = 0;
    const struct value *found;
    return search(context, node, node->type->kind == TYPE_BOOL ? 1 : UINT64_MAX, &matches, &found)
               ?: value_from_integer(context->evaluator, node->type, matches);
}

/* Reads at most `limit` bytes of an operand's text. Gives NULL, or the unknown result. */
static const struct value *read_text(const struct expr_context *context, const struct node *node,
                                     size_t index, size_t limit, struct buffer *text)
{
    const struct value *value = operand_object(context, node, index);
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    if (!value_has_text(value))
        return result_failed(context, node, "this is not a string");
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
    const struct value *unknown = read_text(context, node, 0, EXPR_MAX_STRING, &text);
    return unknown ? unknown : value_from_integer(context->evaluator, node->type, text.size);
}

const struct value *evaluate_streq(const struct expr_context *context, const struct node *node)
{
    /* A literal goes first, so that no more of the other string is read than can matter. */
    size_t first = node->operands[1]->kind == NODE_LITERAL;
    AUTO_BUFFER struct buffer a = { 0 };
    AUTO_BUFFER struct buffer b = { 0 };
    const struct value *unknown = read_text(context, node, first, EXPR_MAX_STRING, &a);
    if (!unknown)
        unknown = read_text(context, node, !first, a.size + 1, &b);
    if (unknown)
        return unknown;
    return value_from_integer(context->evaluator, node->type,
                              a.size == b.size &&
                                  !memcmp(buffer_text(&a), buffer_text(&b), a.size));
}

const struct value *evaluate_slot(const struct expr_context *context, const struct node *node)
{
    return context->slots[node->number];
}

const struct value *evaluate_apply(const struct expr_context *context, const struct node *node)
{
    const struct value *slots[SLOT_COUNT], **next = slots + SLOT_FIRST_FREE;
    slots[SLOT_SELF] = slots[SLOT_OWNER] = operand_object(context, node, 0);
    slots[SLOT_INDEX] =
        context->slots ? context->slots[SLOT_INDEX]
                       : value_from_integer(context->evaluator,
                                            type_builtin(context->evaluator, BUILTIN_LONG_LONG), 0);
    for (const struct node *argument = node->operands[1]; argument;
         argument = argument->operands[1]) {
        const struct value *value =
            (type_is_scalar(argument->type) ? operand_scalar : operand_object)(context, argument,
                                                                               0);
        *next++ = value_is_number(value) ? expr_convert(value, argument->type) : value;
    }
    return expr_evaluate_node(&(struct expr_context){ context->evaluator, .slots = slots },
                              node->body);
}

const struct value *evaluate_after(const struct expr_context *context, const struct node *node)
{
    const struct value *pointer = operand_scalar(context, node, 0),
                       *size = operand_scalar(context, node, 1);
    if (!value_is_number(pointer) || !value_is_number(size))
        return result_unknown_like(node, value_is_number(pointer) ? size : pointer);
    uint64_t offset = roundup((uint64_t)value_integer(size), (uint64_t)node->number);
    return value_at(context->evaluator, node->type, (uint64_t)value_integer(pointer) + offset);
}

const struct value *evaluate_pair(const struct expr_context *context, const struct node *node)
{
    return value_pair(node->type, operand_object(context, node, 0),
                      operand_object(context, node, 1));
}

const struct value *evaluate_unsized(const struct expr_context *context, const struct node *node)
{
    return value_trait_object(operand_object(context, node, 0));
}
