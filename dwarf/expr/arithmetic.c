#include "dwarf/expr/arithmetic.h"

#include "base/text.h"

static const struct value *does_not_fit(const struct value *result)
{
    return value_unknown(
        result->evaluator, result->type, VALUE_ERROR,
        evaluator_printf(result->evaluator, "the number does not fit in '%s'", result->type->name));
}

/* Wrapping moves an integer by at least its type's range, far more than `exact` has been rounded.
 */
static const struct value *unless_wrapped(const struct node *node, const struct value *result,
                                          wide_float exact)
{
    if (!node->is_strict || result->type->kind != TYPE_INTEGER)
        return result;
    wide_float half_range = (wide_float)((uint128_t)1 << (8 * result->type->size - 1));
    wide_float lost = exact - value_float(result);
    return lost > -half_range && lost < half_range ? result : does_not_fit(result);
}

/* For unless_wrapped. Such floats are slow, and only a strict node looks at it. */
static wide_float exactly(const struct node *node, const struct value *number)
{
    return node->is_strict ? value_float(number) : 0;
}

/* C leaves it undefined where the whole part does not fit. */
static const struct value *truncate_float(const struct value *number, const struct type *type)
{
    const struct value *result = value_from_float(number->evaluator, type, value_float(number));
    wide_float lost = value_float(number) - value_float(result);
    return type->kind == TYPE_BOOL || (lost > -1 && lost < 1) ? result : does_not_fit(result);
}

const struct value *expr_convert(const struct value *number, const struct type *type)
{
    if (number->type == type)
        return number;
    if (type->kind == TYPE_FLOAT)
        return value_from_float(number->evaluator, type, value_float(number));
    if (number->type->kind == TYPE_FLOAT)
        return truncate_float(number, type);
    return value_from_integer(number->evaluator, type, value_integer(number));
}

const struct value *expr_convert_implicitly(const struct value *number, const struct type *type)
{
    const struct value *result = expr_convert(number, type);
    if (!type->is_rust || (type->kind != TYPE_INTEGER && type->kind != TYPE_BOOL) ||
        !value_is_number(result))
        return result;
    bool is_kept = value_integer(result) == value_integer(number) &&
                   value_float(result) == value_float(number);
    return is_kept &&
                   (!type->is_character || text_is_character_code((int64_t)value_integer(result)))
               ? result
               : does_not_fit(result);
}

const struct value *expr_apply_unary(const struct node *node, const struct value *operand)
{
    struct evaluator *evaluator = operand->evaluator;
    if (node->kind == NODE_PLUS)
        return expr_convert(operand, node->type);
    if (node->type->kind == TYPE_FLOAT)
        return value_from_float(evaluator, node->type, -value_float(operand));
    uint128_t bits = (uint128_t)value_integer(operand);
    if (node->kind == NODE_COMPLEMENT)
        return value_from_integer(evaluator, node->type, (int128_t)~bits);
    return unless_wrapped(node, value_from_integer(evaluator, node->type, (int128_t)-bits),
                          -value_float(operand));
}

static const struct value *undefined(const struct node *node, const struct value *operand,
                                     const char *reason)
{
    return value_unknown(operand->evaluator, node->type, VALUE_ERROR, reason);
}

/* With a NaN, none of the three holds. */
static const struct value *compare(const struct node *node, struct evaluator *evaluator, bool less,
                                   bool equal, bool greater)
{
    /* From NODE_LESS to NODE_NOT_EQUAL. */
    const bool results[] = { less, less || equal, greater, greater || equal, equal, !equal };
    return value_from_integer(evaluator, node->type, results[node->kind - NODE_LESS]);
}

static const struct value *apply_to_floats(const struct node *node, struct evaluator *evaluator,
                                           wide_float a, wide_float b)
{
    switch (node->kind) {
    case NODE_MULTIPLY:
        return value_from_float(evaluator, node->type, a * b);
    case NODE_DIVIDE:
        return value_from_float(evaluator, node->type, a / b);
    case NODE_ADD:
        return value_from_float(evaluator, node->type, a + b);
    case NODE_SUBTRACT:
        return value_from_float(evaluator, node->type, a - b);
    default:
        return compare(node, evaluator, a < b, a == b, a > b);
    }
}

static const struct value *divide(const struct node *node, const struct value *left,
                                  const struct value *right)
{
    int128_t a = value_integer(left), b = value_integer(right);
    bool is_quotient = node->kind == NODE_DIVIDE;
    if (b == 0)
        return undefined(node, left, "division by zero");
    if (!node->type->is_signed)
        return value_from_integer(
            left->evaluator, node->type,
            (int128_t)(is_quotient ? (uint128_t)a / (uint128_t)b : (uint128_t)a % (uint128_t)b));
    if (b == -1 && (uint128_t)a == ~(uint128_t)0 << (node->type->size * 8 - 1))
        return undefined(node, left, "the division overflows");
    return value_from_integer(left->evaluator, node->type, is_quotient ? a / b : a % b);
}

static const struct value *shift(const struct node *node, const struct value *left, int128_t count)
{
    int128_t number = value_integer(left);
    if (count < 0 || count >= (int128_t)node->type->size * 8)
        return undefined(node, left, "the shift count is negative or exceeds the type's width");
    if (node->kind == NODE_SHIFT_LEFT)
        number = (int128_t)((uint128_t)number << count);
    else
        number = node->type->is_signed ? number >> count : (int128_t)((uint128_t)number >> count);
    return value_from_integer(left->evaluator, node->type, number);
}

static const struct value *apply_to_integers(const struct node *node, const struct value *left,
                                             const struct value *right)
{
    struct evaluator *evaluator = left->evaluator;
    uint128_t a = (uint128_t)value_integer(left), b = (uint128_t)value_integer(right);
    wide_float x = exactly(node, left), y = exactly(node, right);
    switch (node->kind) {
    case NODE_DIVIDE:
    case NODE_REMAINDER:
        return divide(node, left, right);
    case NODE_MULTIPLY:
        return unless_wrapped(node, value_from_integer(evaluator, node->type, (int128_t)(a * b)),
                              x * y);
    case NODE_ADD:
        return unless_wrapped(node, value_from_integer(evaluator, node->type, (int128_t)(a + b)),
                              x + y);
    case NODE_SUBTRACT:
        return unless_wrapped(node, value_from_integer(evaluator, node->type, (int128_t)(a - b)),
                              x - y);
    case NODE_BIT_AND:
        return value_from_integer(evaluator, node->type, (int128_t)(a & b));
    case NODE_BIT_XOR:
        return value_from_integer(evaluator, node->type, (int128_t)(a ^ b));
    case NODE_BIT_OR:
        return value_from_integer(evaluator, node->type, (int128_t)(a | b));
    default: {
        bool less = left->type->is_signed ? (int128_t)a < (int128_t)b : a < b;
        return compare(node, evaluator, less, a == b, !less && a != b);
    }
    }
}

/* As GNU C has it, void and functions are one byte long. */
uint64_t expr_stride(struct evaluator *evaluator, const struct type *pointer)
{
    const struct type *target = type_complete(evaluator, pointer->target);
    return target->kind == TYPE_VOID || target->kind == TYPE_FUNCTION ? 1 : target->size;
}

static const struct value *apply_to_pointer(const struct node *node, const struct value *left,
                                            const struct value *right)
{
    const struct value *pointer = left->type->kind == TYPE_POINTER ? left : right;
    const struct value *other = pointer == left ? right : left;
    uint64_t size = expr_stride(pointer->evaluator, pointer->type);
    if (!size)
        return undefined(node, left, "the size of what the pointer points to is unknown");
    if (other->type->kind == TYPE_POINTER)
        return value_from_integer(left->evaluator, node->type,
                                  (value_integer(left) - value_integer(right)) / size);

    uint64_t address = (uint64_t)value_integer(pointer);
    uint64_t distance = (uint64_t)value_integer(other) * size;
    return value_from_integer(left->evaluator, pointer->type,
                              node->kind == NODE_ADD ? address + distance : address - distance);
}

/* Whether it is an integer or a pointer that becoming the integer `type` would not change. */
static bool is_converted(const struct value *number, const struct type *type)
{
    return type->kind == TYPE_INTEGER && number->type->kind != TYPE_FLOAT &&
           number->type->size == type->size && number->type->is_signed == type->is_signed;
}

const struct value *expr_apply_binary(const struct node *node, const struct value *left,
                                      const struct value *right)
{
    if (node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT)
        return shift(node, left, value_integer(right));
    if (!node->operand_type)
        return apply_to_pointer(node, left, right);

    if (!node->is_strict && is_converted(left, node->operand_type) &&
        is_converted(right, node->operand_type))
        return apply_to_integers(node, left, right);
    left = unless_wrapped(node, expr_convert(left, node->operand_type), exactly(node, left));
    right = unless_wrapped(node, expr_convert(right, node->operand_type), exactly(node, right));
    if (left->state != VALUE_OK || right->state != VALUE_OK)
        return undefined(node, left, left->reason ?: right->reason);
    if (node->operand_type->kind == TYPE_FLOAT)
        return apply_to_floats(node, left->evaluator, value_float(left), value_float(right));
    return apply_to_integers(node, left, right);
}
