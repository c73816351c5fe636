/* The nodes that ask a printer, and those that only printers use. */
#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/evaluate.h"
#include "dwarf/expr/printer.h"
#include "dwarf/value/dynamic.h"

const struct value *operand_printed(const struct expr_context *context, const struct node *node,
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
const struct value *result_conformed(const struct expr_context *context, const struct node *node,
                                     const struct value *value)
{
    const struct type *type = node->type;
    bool is_opaque = type->kind == TYPE_UNSUPPORTED || (type->kind == TYPE_STRUCT && !type->size);
    if (value->type->kind == type->kind &&
        (value->type->size == type->size || type->kind == TYPE_ARRAY))
        return value;
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    return is_opaque || type_is_unsized(type)
               ? value
               : result_failed(context, node, "its printer has been changed");
}

const struct value *evaluate_contents(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    const struct value *unknown = operand_printed(context, node, &printed);
    if (unknown)
        return unknown;
    const struct value *contents = printed->pointer ?: printed->held;
    return contents ? result_conformed(context, node, contents)
                    : result_failed(context, node, "it holds no value");
}

const struct value *evaluate_has_value(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    return operand_printed(context, node, &printed)
               ?: value_from_integer(context->evaluator, node->type, printed->held != NULL);
}

const struct value *evaluate_item(const struct expr_context *context, const struct node *node)
{
    struct printed *printed;
    const struct value *unknown = operand_printed(context, node, &printed);
    if (unknown)
        return unknown;
    if (printed->held_name && !strcmp(printed->held_name, node->name))
        return result_conformed(context, node, printed->held);
    bool is_whole;
    uint64_t count = printed_count(printed, CHILDREN_NAMED, UINT64_MAX, &is_whole);
    for (uint64_t i = 0; i < count; i++) {
        struct printed_child child = printed_child(printed, CHILDREN_NAMED, i);
        const char *name = child.label ? child.label->text : child.value->name;
        if (name && !strcmp(name, node->name) && !(child.label && child.label->next))
            return result_conformed(context, node, child.value);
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
             inner->is_fortran && inner->kind == TYPE_ARRAY && !inner->target->is_character;
             inner = inner->target)
            count *= inner->count;
        return array->type->is_incomplete
                   ? result_failed(context, node, "its length is not known")
                   : value_from_integer(context->evaluator, node->type, count);
    }
    struct printed *printed;
    uint64_t count = 0;
    return operand_printed(context, node, &printed)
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
        operand_printed(context, node, &printed)
            ?: count_elements(node, printed, is_near ? (uint64_t)position + 1 : UINT64_MAX, &count);
    if (unknown)
        return unknown;
    position += !index && position < 0 ? count : 0;
    if (position < 0 || position >= count)
        return result_no_such_element(context, node, count);
    return result_conformed(context, node,
                            printed_child(printed, CHILDREN_ELEMENTS, (uint64_t)position).entry);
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
