/* The walk over a checked tree. An unknown operand makes the result unknown for the same reason. */
#include "dwarf/expr/evaluate.h"

#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/registers.h"

const struct value *result_failed(const struct expr_context *context, const struct node *node,
                                  const char *reason)
{
    return value_unknown(context->evaluator, node->type, VALUE_ERROR, reason);
}

const struct value *result_no_such_element(const struct expr_context *context,
                                           const struct node *node, uint64_t count)
{
    return result_failed(context, node,
                         evaluator_printf(context->evaluator,
                                          "there is no such element: the length is %ju",
                                          (uintmax_t)count));
}

const struct value *result_unknown_like(const struct node *node, const struct value *operand)
{
    return value_unknown_like(operand, node->type);
}

const struct value *operand_object(const struct expr_context *context, const struct node *node,
                                   size_t index)
{
    return value_referent(expr_evaluate_node(context, node->operands[index]));
}

const struct value *operand_scalar(const struct expr_context *context, const struct node *node,
                                   size_t index)
{
    const struct value *value = operand_object(context, node, index);
    if (value->type->kind == TYPE_ARRAY)
        return value_address_of(value_dereference(value));
    return value->type->kind == TYPE_FUNCTION ? value_address_of(value) : value;
}

/* What is computed from a value goes in that value's evaluator, which must not be the tree's. */
static const struct value *constant(const struct expr_context *context, const struct node *node)
{
    struct value *value = arena_copy(&context->evaluator->arena, node->constant, sizeof *value);
    value->evaluator = context->evaluator;
    value->origin = ORIGIN_CONSTANT;
    return value;
}

static const struct value *global(const struct expr_context *context, const struct node *node)
{
    return variable_value(context->evaluator, node->variable, NULL);
}

static const struct value *local(const struct expr_context *context, const struct node *node)
{
    if (context->returned)
        return context->returned->local(context->returned, node->variable);
    if (node->kind == NODE_ENTRY_VALUE)
        return variable_entry_value(context->evaluator, node->variable, context->frame);
    return variable_value(context->evaluator, node->variable, context->frame);
}

static const struct value *at_address(const struct expr_context *context, const struct node *node)
{
    return value_at(context->evaluator, node->type, (uint64_t)node->number);
}

static const struct value *thread_local_object(const struct expr_context *context,
                                               const struct node *node)
{
    return thread_local_value(context->evaluator, node->module, (uint64_t)node->number, node->type);
}

static const struct value *return_value(const struct expr_context *context, const struct node *node)
{
    const struct value *value = context->returned->value;
    return value->state == VALUE_OK ? value : result_unknown_like(node, value);
}

static const struct value *elapsed(const struct expr_context *context, const struct node *node)
{
    const struct expr_return *returned = context->returned;
    if (returned->doubt)
        return value_unknown(context->evaluator, node->type, VALUE_NO_ENTRY_VALUE, returned->doubt);
    return value_from_integer(context->evaluator, node->type, returned->elapsed_ns);
}

static const struct value *bound(const struct expr_context *context, const struct node *node UNUSED)
{
    return context->bound;
}

static const struct value *unary(const struct expr_context *context, const struct node *node)
{
    const struct value *operand = operand_scalar(context, node, 0);
    return value_is_number(operand) ? expr_apply_unary(node, operand)
                                    : result_unknown_like(node, operand);
}

bool expr_is_true(const struct value *value)
{
    value = value_referent(value);
    if (!value_is_number(value)) /* An array, a function or a synthetic pointer: never null. */
        return value->state == VALUE_OK;
    return value->type->kind == TYPE_FLOAT ? value_float(value) != 0 : value_integer(value) != 0;
}

/* NODE_NOT, NODE_AND and NODE_OR. */
static const struct value *logic(const struct expr_context *context, const struct node *node)
{
    const struct value *value = operand_object(context, node, 0);
    if (value->state == VALUE_OK && node->kind == (expr_is_true(value) ? NODE_AND : NODE_OR))
        value = operand_object(context, node, 1);
    if (value->state != VALUE_OK)
        return result_unknown_like(node, value);
    return value_from_integer(context->evaluator, node->type,
                              expr_is_true(value) != (node->kind == NODE_NOT));
}

static const struct value *convert(const struct node *node, const struct value *value)
{
    if (value->is_synthetic && node->type->kind == TYPE_POINTER && !node->number)
        return value_reinterpret(value, node->type);
    if (!value_is_number(value))
        return result_unknown_like(node, value);
    if (node->number && value_integer(value))
        return value_from_integer(value->evaluator, node->type,
                                  value_integer(value) + node->number);
    return expr_convert(value, node->type);
}

static const struct value *cast(const struct expr_context *context, const struct node *node)
{
    if (!type_is_scalar(node->type))
        return value_reinterpret(operand_object(context, node, 0), node->type);
    return convert(node, operand_scalar(context, node, 0));
}

/* A synthetic pointer is not null, and can be moved; no more can be said of its address. */
static const struct value *binary_with_synthetic(const struct node *node,
                                                 const struct value *pointer,
                                                 const struct value *other)
{
    if (!value_is_number(other))
        return result_unknown_like(node, other);
    int128_t number = value_integer(other);
    if ((node->kind == NODE_EQUAL || node->kind == NODE_NOT_EQUAL) && number == 0)
        return value_from_integer(pointer->evaluator, node->type, node->kind == NODE_NOT_EQUAL);
    if (node->type->kind == TYPE_POINTER)
        return value_synthetic_add(pointer, (int64_t)(node->kind == NODE_ADD ? number : -number));
    return result_unknown_like(node, pointer);
}

static const struct value *binary(const struct expr_context *context, const struct node *node)
{
    const struct value *left = operand_scalar(context, node, 0),
                       *right = operand_scalar(context, node, 1);
    if (value_is_number(left) && value_is_number(right))
        return expr_apply_binary(node, left, right);
    if (left->is_synthetic)
        return binary_with_synthetic(node, left, right);
    if (right->is_synthetic)
        return binary_with_synthetic(node, right, left);
    return result_unknown_like(node, value_is_number(left) ? right : left);
}

static const struct value *conditional(const struct expr_context *context, const struct node *node)
{
    const struct value *condition = operand_object(context, node, 0);
    if (condition->state != VALUE_OK)
        return result_unknown_like(node, condition);
    size_t chosen = expr_is_true(condition) ? 1 : 2;
    if (node->operand_type)
        return convert(node, operand_scalar(context, node, chosen));
    /* A literal has no address to decay to, and is only shown or compared. */
    return node->operands[chosen]->kind == NODE_LITERAL ? operand_object(context, node, chosen)
                                                        : operand_scalar(context, node, chosen);
}

static const struct value *(*const evaluators[NODE_KIND_COUNT])(const struct expr_context *,
                                                                const struct node *) = {
    [NODE_LITERAL] = constant,
    [NODE_INTEGER] = constant,
    [NODE_VARIABLE] = global,
    [NODE_LOCAL] = local,
    [NODE_ENTRY_VALUE] = local,
    [NODE_OBJECT] = at_address,
    [NODE_THREAD_LOCAL] = thread_local_object,
    [NODE_REGISTER] = expr_read_register,
    [NODE_RETURN_VALUE] = return_value,
    [NODE_ELAPSED_TIME] = elapsed,
    [NODE_ENTRY_REGISTER] = expr_read_entry_register,
    [NODE_THREAD_ID] = expr_read_thread_id,
    [NODE_BOUND] = bound,
    [NODE_SLOT] = evaluate_slot,
    [NODE_PLUS... NODE_COMPLEMENT] = unary,
    [NODE_NOT] = logic,
    [NODE_DEREFERENCE] = evaluate_dereference,
    [NODE_ADDRESS] = evaluate_address,
    [NODE_SIZEOF] = evaluate_sizeof,
    [NODE_CAST] = cast,
    [NODE_MEMBER] = evaluate_member,
    [NODE_VARIANT] = evaluate_variant,
    [NODE_CONTENTS] = evaluate_contents,
    [NODE_LENGTH] = evaluate_length,
    [NODE_HAS_VALUE] = evaluate_has_value,
    [NODE_ITEM] = evaluate_item,
    [NODE_HOLDS] = evaluate_holds,
    [NODE_UNSIZED] = evaluate_unsized,
    [NODE_STRLEN] = evaluate_strlen,
    [NODE_MULTIPLY... NODE_NOT_EQUAL] = binary,
    [NODE_AND] = logic,
    [NODE_OR] = logic,
    [NODE_INDEX] = evaluate_index,
    [NODE_REPEAT] = evaluate_repeat,
    [NODE_STREQ] = evaluate_streq,
    [NODE_CONDITIONAL] = conditional,
    [NODE_ELEMENT] = evaluate_element,
    [NODE_LOOKUP] = evaluate_lookup,
    [NODE_COUNT] = evaluate_count,
    [NODE_APPLY] = evaluate_apply,
    [NODE_AFTER] = evaluate_after,
    [NODE_PAIR] = evaluate_pair,
};

const struct value *expr_evaluate_node(const struct expr_context *context, const struct node *node)
{
    return evaluators[node->kind](context, node);
}
