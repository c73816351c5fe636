/* The nodes that name, measure or take apart an object. */
#include "dwarf/expr/evaluate.h"

static const struct value *outside_bounds(const struct expr_context *context,
                                          const struct node *node, const struct type *array)
{
    return result_failed(
        context, node,
        evaluator_printf(context->evaluator, "there is no such element: the bounds are %jd:%jd",
                         (intmax_t)array->first_index,
                         (intmax_t)((uint64_t)array->first_index + array->count - 1)));
}

/* C reads on past an array's end, as gdb does. */
static const struct value *element_at(const struct expr_context *context, const struct node *node,
                                      const struct value *base, int128_t index)
{
    bool is_bounded =
        node->is_strict && base->type->kind == TYPE_ARRAY && !base->type->is_incomplete;
    if (base->type->is_incomplete && base->type->is_fortran && index < 0)
        return result_failed(context, node,
                             "there is no such element: it is below the lower bound");
    if (is_bounded && base->state != VALUE_OK)
        return result_unknown_like(node, base);
    if (is_bounded && (index < 0 || index >= base->type->count))
        return base->type->first_index ? outside_bounds(context, node, base->type)
                                       : result_no_such_element(context, node, base->type->count);
    return value_element(base, (int64_t)index);
}

static const char leads_nowhere[] = "it points to nothing: it is empty, expired or at the end";

/* It keeps its place, for `&*p`. */
static const struct value *explained(const struct value *target)
{
    if (target->state != VALUE_UNREADABLE)
        return target;
    struct value *copy = value_copy(target);
    copy->reason = leads_nowhere;
    return copy;
}

/* A printer gives a null pointer in each of those cases, so the address would mislead. */
static const struct value *behind(const struct node *node, const struct value *pointer,
                                  const struct value *target)
{
    bool is_null = value_is_number(pointer) && !value_integer(pointer);
    return is_null && node->operands[0]->kind == NODE_CONTENTS ? explained(target) : target;
}

/* What `*&x` or `*(T *)&x` is about, which then needs no address; or NULL. */
static const struct node *addressed(const struct node *pointer)
{
    if (pointer->kind == NODE_CAST && !pointer->number)
        pointer = pointer->operands[0];
    return pointer->kind == NODE_ADDRESS ? pointer : NULL;
}

const struct value *evaluate_dereference(const struct expr_context *context,
                                         const struct node *node)
{
    const struct node *address = addressed(node->operands[0]);
    const struct value *operand = operand_object(context, address ?: node, 0);
    if (address)
        return value_reinterpret(operand,
                                 address == node->operands[0] ? operand->type : node->type);
    return operand->type->kind == TYPE_FUNCTION
               ? operand
               : behind(node, operand, element_at(context, node, operand, 0));
}

const struct value *evaluate_address(const struct expr_context *context, const struct node *node)
{
    return value_address_of(operand_object(context, node, 0));
}

const struct value *evaluate_sizeof(const struct expr_context *context, const struct node *node)
{
    const struct type *type = node->operand_type;
    if (type->is_dynamic || type_is_unsized(type)) {
        if (node->operands[0]->kind == NODE_TYPE)
            return result_failed(context, node, "this type's size varies; ask for a variable's");
        const struct value *operand = operand_object(context, node, 0);
        type = operand->type;
        if (operand->state != VALUE_OK && (!type->size || type_is_unsized(type)))
            return result_unknown_like(node, operand);
        if (type_is_unsized(type))
            return result_failed(context, node, "its size is known only through a wide pointer");
    }
    bool is_sizeless = type->kind == TYPE_VOID || type->kind == TYPE_FUNCTION;
    return value_from_integer(context->evaluator, node->type, is_sizeless ? 1 : type->size);
}

/* The operand of "." or "->". */
static const struct value *whole(const struct expr_context *context, const struct node *node)
{
    if (node->operands[0]->kind == NODE_ADDRESS)
        return operand_object(context, node->operands[0], 0);
    const struct value *value = operand_object(context, node, 0);
    bool points = value->type->kind == TYPE_POINTER || value->type->kind == TYPE_ARRAY;
    return points ? behind(node, value, value_dereference(value)) : value;
}

/* The members on the way to one inside them need not be read. */
const struct value *evaluate_member(const struct expr_context *context, const struct node *node)
{
    struct member path = *node->member;
    for (const struct node *outer;
         !path.is_computed && (outer = node->operands[0])->kind == NODE_MEMBER &&
         !outer->member->is_computed && !type_is_unsized(outer->type) &&
         type_has_members(outer->type);
         node = outer)
        path.bit_offset += outer->member->bit_offset;
    const struct value *object = whole(context, node), *part = value_select(object, &path);
    return object->reason == leads_nowhere ? explained(part) : part;
}

static const struct value *held_variant(const struct expr_context *context, const struct node *node)
{
    const struct value *enumeration = whole(context, node);
    return value_part(enumeration, value_part_count(enumeration) - 1);
}

const struct value *evaluate_variant(const struct expr_context *context, const struct node *node)
{
    const struct value *held = held_variant(context, node);
    if (!held->name)
        return result_unknown_like(node, held);
    return strcmp(held->name, node->name)
               ? result_failed(context, node, "this value has no such member")
               : held;
}

const struct value *evaluate_holds(const struct expr_context *context, const struct node *node)
{
    const struct value *held = held_variant(context, node->operands[0]);
    if (!held->name)
        return result_unknown_like(node, held);
    return value_from_integer(context->evaluator, node->type,
                              !strcmp(held->name, node->operands[0]->name));
}

const struct value *evaluate_index(const struct expr_context *context, const struct node *node)
{
    const struct value *base = operand_object(context, node, 0),
                       *index = operand_scalar(context, node, 1);
    if (!value_is_number(index))
        return result_unknown_like(node, index);
    return behind(node, base,
                  element_at(context, node, base, value_integer(index) - base->type->first_index));
}

const struct value *evaluate_repeat(const struct expr_context *context, const struct node *node)
{
    const struct value *first = operand_object(context, node, 0),
                       *count = operand_scalar(context, node, 1);
    uint64_t start;
    if (!value_is_number(count))
        return result_unknown_like(node, count);
    if (value_integer(count) <= 0 || value_integer(count) > INT64_MAX)
        return result_failed(context, node, "the count after @ must be 1 or more");
    if (!value_address(first, &start))
        return first->state == VALUE_OK
                   ? result_failed(context, node, "@ needs an object in memory")
                   : result_unknown_like(node, first);
    const struct type *array =
        type_array_of(context->evaluator, first->type, (uint64_t)value_integer(count));
    if (array->kind != TYPE_ARRAY)
        return result_failed(context, node, "the array would be larger than memory");
    return value_at(context->evaluator, array, start);
}
