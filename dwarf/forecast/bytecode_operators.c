#include "dwarf/forecast/bytecode_operators.h"

#include "dwarf/expr/arithmetic.h"

enum {
    LITERAL_MAX_SIZE = 256
};

const struct term *foresee_conversion(struct arena *arena, const struct term *number,
                                      const struct type *type)
{
    if (!type || !type_is_scalar(type) || type->kind == TYPE_FLOAT)
        return NULL;
    if (type->kind == TYPE_BOOL)
        return term_truth(arena, number);
    return term_extend(arena, number, 8 * type->size, type->is_signed);
}

/* The bits of a negated float, where that is a constant. */
static const struct term *negate_float(struct forecast *forecast, const struct node *node,
                                       struct prospect operand)
{
    const struct term *bits = prospect_bits(forecast, operand);
    if (!term_is_number(bits) || operand.type->size != node->type->size)
        return NULL;
    return term_number(forecast_arena(forecast), bits->number ^ UINT64_C(1)
                                                                    << (8 * node->type->size - 1));
}

const struct term *foresee_unary(struct forecast *forecast, const struct node *node,
                                 struct prospect operand)
{
    struct arena *arena = forecast_arena(forecast);
    if (node->kind == NODE_NEGATE && operand.type->kind == TYPE_FLOAT)
        return negate_float(forecast, node, operand);
    const struct term *number = prospect_integer(forecast, operand);
    if (node->kind == NODE_NEGATE && node->is_strict &&
        !(term_is_number(number) && node->type->is_signed && number->width < 8 * node->type->size))
        return NULL;
    if (node->kind == NODE_NEGATE || node->kind == NODE_COMPLEMENT)
        number = term_apply(arena, term_number(arena, -(uint64_t)(node->kind == NODE_COMPLEMENT)),
                            AGENT_SUB, number);
    return node->number ? NULL : foresee_conversion(arena, number, node->type);
}

static bool is_constant_in(const struct term *term, uint64_t low, uint64_t end)
{
    return term_is_number(term) && term->number >= low && term->number < end;
}

/* Where the conversion of an operand may lose something, a strict operator has no result. */
static bool surely_fits(const struct term *term, const struct type *own, const struct type *type)
{
    return (own->size == type->size && own->is_signed == type->is_signed) ||
           (term_is_number(term) && term->width < 8 * type->size);
}

static const struct binary_form {
    enum agent_opcode if_signed, if_unsigned;
    bool swaps, negates;
    bool may_overflow;
} binary_forms[NODE_KIND_COUNT] = {
    [NODE_MULTIPLY] = { AGENT_MUL, AGENT_MUL, .may_overflow = true },
    [NODE_ADD] = { AGENT_ADD, AGENT_ADD, .may_overflow = true },
    [NODE_SUBTRACT] = { AGENT_SUB, AGENT_SUB, .may_overflow = true },
    [NODE_DIVIDE] = { AGENT_DIV_SIGNED, .if_unsigned = AGENT_DIV_UNSIGNED },
    [NODE_REMAINDER] = { AGENT_REM_SIGNED, .if_unsigned = AGENT_REM_UNSIGNED },
    [NODE_SHIFT_LEFT] = { AGENT_LSH, .if_unsigned = AGENT_LSH },
    [NODE_SHIFT_RIGHT] = { AGENT_RSH_SIGNED, .if_unsigned = AGENT_RSH_UNSIGNED },
    [NODE_BIT_AND] = { AGENT_BIT_AND, .if_unsigned = AGENT_BIT_AND },
    [NODE_BIT_XOR] = { AGENT_BIT_XOR, .if_unsigned = AGENT_BIT_XOR },
    [NODE_BIT_OR] = { AGENT_BIT_OR, .if_unsigned = AGENT_BIT_OR },
    [NODE_LESS] = { AGENT_LESS_SIGNED, .if_unsigned = AGENT_LESS_UNSIGNED },
    [NODE_LESS_EQUAL] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .swaps = true, .negates = true },
    [NODE_GREATER] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .swaps = true },
    [NODE_GREATER_EQUAL] = { AGENT_LESS_SIGNED, AGENT_LESS_UNSIGNED, .negates = true },
    [NODE_EQUAL] = { AGENT_EQUAL, .if_unsigned = AGENT_EQUAL },
    [NODE_NOT_EQUAL] = { AGENT_EQUAL, AGENT_EQUAL, .negates = true },
};

/* Divisors and shift counts must be constants: some others have no result. */
static const struct term *apply_to_integers(struct forecast *forecast, const struct node *node,
                                            struct prospect left, struct prospect right)
{
    struct arena *arena = forecast_arena(forecast);
    const struct binary_form *form = &binary_forms[node->kind];
    bool shifts = node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT;
    bool divides = node->kind == NODE_DIVIDE || node->kind == NODE_REMAINDER;
    const struct type *type = shifts ? node->type : node->operand_type;
    const struct term *a = prospect_integer(forecast, left), *b = prospect_integer(forecast, right);
    if ((shifts && !is_constant_in(b, 0, 8 * type->size)) ||
        (divides && !is_constant_in(b, 1, INT32_MAX)))
        return NULL;
    if (node->is_strict && (form->may_overflow || !surely_fits(a, left.type, type) ||
                            !surely_fits(b, right.type, type)))
        return NULL;
    a = foresee_conversion(arena, a, type);
    b = foresee_conversion(arena, b, type);
    const struct term *result =
        term_apply(arena, form->swaps ? b : a,
                   type->is_signed ? form->if_signed : form->if_unsigned, form->swaps ? a : b);
    return foresee_conversion(arena, form->negates ? term_not(arena, result) : result, node->type);
}

static const struct term *move_pointer(struct forecast *forecast, const struct node *node,
                                       struct prospect pointer, struct prospect count)
{
    struct arena *arena = forecast_arena(forecast);
    uint64_t stride = expr_stride(forecast->evaluator, pointer.type);
    if (stride == 0 || count.type->kind == TYPE_POINTER)
        return NULL;
    const struct term *distance =
        term_apply_number(arena, prospect_integer(forecast, count), AGENT_MUL, stride);
    return foresee_conversion(arena,
                              term_apply(arena, prospect_integer(forecast, pointer),
                                         binary_forms[node->kind].if_signed, distance),
                              pointer.type);
}

/* A float against a constant. Floats of one sign are in the order of their bits, so the evaluator
 * is asked, by bisection, where among those its answer changes. */
struct float_test {
    struct evaluator *evaluator;
    struct node node;
    const struct type *type;
    const struct value *constant;
    bool constant_is_left;
};

static bool holds_for(const struct float_test *test, enum node_kind kind, uint64_t bits)
{
    struct node node = test->node;
    node.kind = kind;
    const struct value *number = value_from_bytes(test->evaluator, test->type, &bits);
    const struct value *truth = test->constant_is_left
                                    ? expr_apply_binary(&node, test->constant, number)
                                    : expr_apply_binary(&node, number, test->constant);
    return value_is_number(truth) && value_integer(truth);
}

/* The first bits from `low` on, and at most `end`, for which the answer differs from low's. */
static uint64_t find_change(const struct float_test *test, enum node_kind kind, uint64_t low,
                            uint64_t end)
{
    bool at_first = holds_for(test, kind, low);
    while (end - low > 1) {
        uint64_t middle = low + (end - low) / 2;
        *(holds_for(test, kind, middle) == at_first ? &low : &end) = middle;
    }
    return end;
}

/* Whether `bits` are from `low` on and below `end`, and pass the test. */
static const struct term *test_one_sign(const struct float_test *test, enum node_kind kind,
                                        const struct term *bits, uint64_t low, uint64_t end)
{
    struct arena *arena = &test->evaluator->arena;
    uint64_t less = find_change(test, NODE_LESS, low, end);
    uint64_t greater = find_change(test, NODE_GREATER, low, end);
    const uint64_t edges[] = { low, MIN(less, greater), MAX(less, greater), end };
    uint64_t first = end, last = low;
    for (size_t i = 0; i + 1 < COUNT_OF(edges); i++) {
        if (edges[i] < edges[i + 1] && holds_for(test, kind, edges[i])) {
            first = MIN(first, edges[i]);
            last = edges[i + 1];
        }
    }
    if (first >= last)
        return term_number(arena, 0);
    return term_apply_number(arena, term_apply_number(arena, bits, AGENT_SUB, first),
                             AGENT_LESS_UNSIGNED, last - first);
}

static const struct term *compare_float(struct forecast *forecast, const struct node *node,
                                        struct prospect left, struct prospect right)
{
    struct arena *arena = forecast_arena(forecast);
    bool constant_is_left = term_is_number(prospect_bits(forecast, left));
    struct prospect number = constant_is_left ? right : left;
    struct prospect constant = constant_is_left ? left : right;
    const struct term *bits = prospect_bits(forecast, number);
    const struct term *given = prospect_bits(forecast, constant);
    size_t size = number.type->size;
    if (node->kind < NODE_LESS || !term_is_number(given) || number.type->kind != TYPE_FLOAT ||
        (size != sizeof(float) && size != sizeof(double)) || constant.type->size > sizeof(uint64_t))
        return NULL;
    struct float_test test = { forecast->evaluator, *node, number.type,
                               value_from_bytes(forecast->evaluator, constant.type, &given->number),
                               constant_is_left };
    test.node.is_strict = false;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    uint64_t infinity = size == sizeof(float) ? 0x7f800000 : UINT64_C(0x7ff0000000000000);
    enum node_kind kind = node->kind == NODE_NOT_EQUAL ? NODE_EQUAL : node->kind;
    const struct term *positive = test_one_sign(&test, kind, bits, 0, infinity + 1);
    const struct term *negative = test_one_sign(&test, kind, bits, sign, sign + infinity + 1);
    const struct term *either = term_is_number(negative)
                                    ? positive
                                    : term_choose(arena, positive, term_number(arena, 1), negative);
    if (!term_is_computable(bits))
        return bits;
    return kind == node->kind ? either : term_not(arena, either);
}

const struct term *foresee_binary(struct forecast *forecast, const struct node *node,
                                  struct prospect left, struct prospect right)
{
    if (node->operand_type && node->operand_type->kind == TYPE_FLOAT)
        return compare_float(forecast, node, left, right);
    if (node->operand_type || node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT)
        return apply_to_integers(forecast, node, left, right);
    if (left.type->kind == TYPE_POINTER)
        return move_pointer(forecast, node, left, right);
    return right.type->kind == TYPE_POINTER ? move_pointer(forecast, node, right, left) : NULL;
}

/* A word at a time. One that reaches past the string may be unreadable, which decides nothing. */
static const struct term *bytes_equal(struct arena *arena, const struct term *address,
                                      const char *bytes, size_t size)
{
    size_t here = MIN(size, sizeof(uint64_t)), loaded = 1;
    while (loaded < here)
        loaded *= 2;
    const struct term *word =
        term_extend(arena, term_load(arena, address, loaded), 8 * here, false);
    const struct term *equal =
        term_apply_number(arena, word, AGENT_EQUAL, load_le((const uint8_t *)bytes, here));
    if (here == size)
        return equal;
    const struct term *next = term_apply_number(arena, address, AGENT_ADD, here);
    return term_choose(arena, equal, bytes_equal(arena, next, bytes + here, size - here),
                       term_number(arena, 0));
}

const struct term *foresee_text_equal(struct forecast *forecast, struct prospect string,
                                      const struct value *literal)
{
    const struct type *type = string.type;
    AUTO_BUFFER struct buffer text = { 0 };
    if ((type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY) || !type->target->is_character ||
        type->target->size != 1 || !value_is_string(literal) ||
        value_string(literal, LITERAL_MAX_SIZE, &text) != STRING_COMPLETE)
        return NULL;
    bool is_array = type->kind == TYPE_ARRAY;
    if (is_array && !type->is_incomplete && type->count <= text.size)
        return NULL;
    return bytes_equal(forecast_arena(forecast),
                       (is_array ? prospect_address : prospect_integer)(forecast, string),
                       buffer_text(&text), text.size + 1);
}
