/* The walk over a checked tree. An unknown operand makes the result unknown for the same reason. */
#include "dwarf/expr/evaluate.h"

#include "dwarf/expr/arithmetic.h"
#include "dwarf/expr/registers.h"
#include "dwarf/module/binding.h"
#include "dwarf/module/descriptor.h"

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
    if (operand->state == VALUE_OK)
        return value_unknown(operand->evaluator, node->type, VALUE_OPTIMIZED_OUT,
                             "a synthetic pointer has no address");
    return value_unknown(operand->evaluator, node->type, operand->state, operand->reason);
}

const struct value *operand_object(const struct expr_context *context, const struct node *node,
                                   size_t index)
{
    const struct value *value = expr_evaluate_node(context, node->operands[index]);
    return value->type->kind == TYPE_REFERENCE ? value_dereference(value) : value;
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
    struct evaluator *evaluator = context->evaluator;
    if (!evaluator->thread)
        return result_failed(context, node, "a thread-local variable needs a thread");
    uint64_t pointer, address;
    if (!descriptor_thread_pointer(evaluator->modules, evaluator->thread, &pointer))
        return value_unknown(evaluator, node->type, VALUE_NOT_SAVED, withheld_reason);
    AUTO_ERROR struct error *error = binding_tls_address(evaluator->view, pointer, node->module,
                                                         (uint64_t)node->number, &address);
    if (error)
        return value_unknown(evaluator, node->type, VALUE_UNREADABLE,
                             evaluator_printf(evaluator, "%s", error->message));
    return value_at(evaluator, node->type, address);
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

bool expr_gives_truth(const struct expr *expr)
{
    enum node_kind kind = expr->root->kind;
    return kind == NODE_NOT || (kind >= NODE_LESS && kind <= NODE_OR);
}

bool expr_is_true(const struct value *value)
{
    if (value->type->kind == TYPE_REFERENCE)
        value = value_dereference(value);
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

/* What `*&x` or `*(T *)&x` is about, which then needs no address; or NULL. */
static const struct node *addressed(const struct node *pointer)
{
    if (pointer->kind == NODE_CAST && !pointer->number)
        pointer = pointer->operands[0];
    return pointer->kind == NODE_ADDRESS ? pointer : NULL;
}

static const struct value *dereference(const struct expr_context *context, const struct node *node)
{
    const struct node *address = addressed(node->operands[0]);
    const struct value *operand = operand_object(context, address ?: node, 0);
    if (address)
        return value_reinterpret(operand,
                                 address == node->operands[0] ? operand->type : node->type);
    return operand->type->kind == TYPE_FUNCTION ? operand : element_at(context, node, operand, 0);
}

static const struct value *address(const struct expr_context *context, const struct node *node)
{
    return value_address_of(operand_object(context, node, 0));
}

static const struct value *size_of(const struct expr_context *context, const struct node *node)
{
    const struct type *type = node->operand_type;
    if (type->is_dynamic) {
        if (node->operands[0]->kind == NODE_TYPE)
            return result_failed(context, node, "this type's size varies; ask for a variable's");
        const struct value *operand = operand_object(context, node, 0);
        type = operand->type;
        if (operand->state != VALUE_OK && !type->size)
            return result_unknown_like(node, operand);
    }
    bool is_sizeless = type->kind == TYPE_VOID || type->kind == TYPE_FUNCTION;
    return value_from_integer(context->evaluator, node->type, is_sizeless ? 1 : type->size);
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

/* The operand of "." or "->". */
static const struct value *whole(const struct expr_context *context, const struct node *node)
{
    if (node->operands[0]->kind == NODE_ADDRESS)
        return operand_object(context, node->operands[0], 0);
    const struct value *value = operand_object(context, node, 0);
    bool points = value->type->kind == TYPE_POINTER || value->type->kind == TYPE_ARRAY;
    return points ? value_dereference(value) : value;
}

/* The members on the way to one inside them need not be read. */
static const struct value *member(const struct expr_context *context, const struct node *node)
{
    struct member path = *node->member;
    for (const struct node *outer;
         !path.is_computed && (outer = node->operands[0])->kind == NODE_MEMBER &&
         !outer->member->is_computed &&
         (outer->type->kind == TYPE_STRUCT || outer->type->kind == TYPE_UNION);
         node = outer)
        path.bit_offset += outer->member->bit_offset;
    return value_select(whole(context, node), &path);
}

static const struct value *held_variant(const struct expr_context *context, const struct node *node)
{
    const struct value *enumeration = whole(context, node);
    return value_part(enumeration, value_part_count(enumeration) - 1);
}

static const struct value *variant(const struct expr_context *context, const struct node *node)
{
    const struct value *held = held_variant(context, node);
    if (!held->name)
        return result_unknown_like(node, held);
    return strcmp(held->name, node->name)
               ? result_failed(context, node, "this value has no such member")
               : held;
}

static const struct value *holds(const struct expr_context *context, const struct node *node)
{
    const struct value *held = held_variant(context, node->operands[0]);
    if (!held->name)
        return result_unknown_like(node, held);
    return value_from_integer(context->evaluator, node->type,
                              !strcmp(held->name, node->operands[0]->name));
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

static const struct value *element(const struct expr_context *context, const struct node *node)
{
    const struct value *base = operand_object(context, node, 0),
                       *index = operand_scalar(context, node, 1);
    if (!value_is_number(index))
        return result_unknown_like(node, index);
    return element_at(context, node, base, value_integer(index) - base->type->first_index);
}

static const struct value *repeat(const struct expr_context *context, const struct node *node)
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
    [NODE_DEREFERENCE] = dereference,
    [NODE_ADDRESS] = address,
    [NODE_SIZEOF] = size_of,
    [NODE_CAST] = cast,
    [NODE_MEMBER] = member,
    [NODE_VARIANT] = variant,
    [NODE_CONTENTS] = evaluate_contents,
    [NODE_LENGTH] = evaluate_length,
    [NODE_HAS_VALUE] = evaluate_has_value,
    [NODE_ITEM] = evaluate_item,
    [NODE_HOLDS] = holds,
    [NODE_UNSIZED] = evaluate_unsized,
    [NODE_STRLEN] = evaluate_strlen,
    [NODE_MULTIPLY... NODE_NOT_EQUAL] = binary,
    [NODE_AND] = logic,
    [NODE_OR] = logic,
    [NODE_INDEX] = element,
    [NODE_REPEAT] = repeat,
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
