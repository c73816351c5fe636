/* This follows dwarf/expr/evaluate.h node by node. Both ways of a choice are taken to be read. */
#include "dwarf/forecast/bytecode.h"

#include "dwarf/forecast/anchor.h"
#include "dwarf/forecast/bytecode_operators.h"

static struct prospect foresee(struct forecast *forecast, const struct node *node);

static struct prospect target_of(struct forecast *forecast, struct prospect pointer)
{
    return prospect_at(forecast, type_complete(forecast->evaluator, pointer.type->target),
                       prospect_integer(forecast, pointer));
}

static struct prospect referent(struct forecast *forecast, struct prospect prospect)
{
    return prospect.type->kind == TYPE_REFERENCE ? target_of(forecast, prospect) : prospect;
}

/* An operand, or what it refers to. */
static struct prospect object(struct forecast *forecast, const struct node *node, size_t index)
{
    return referent(forecast, foresee(forecast, node->operands[index]));
}

static struct prospect pointer_to(struct forecast *forecast, struct prospect prospect)
{
    return prospect_of_number(forecast, type_pointer_to(forecast->evaluator, prospect.type),
                              prospect_address(forecast, prospect));
}

static bool points(struct prospect prospect)
{
    return prospect.type->kind == TYPE_POINTER || prospect.type->kind == TYPE_ARRAY;
}

static struct prospect element_at(struct forecast *forecast, struct prospect base,
                                  const struct term *index)
{
    struct arena *arena = forecast_arena(forecast);
    const struct type *type = type_complete(forecast->evaluator, base.type->target);
    bool is_array = base.type->kind == TYPE_ARRAY;
    const struct term *start = (is_array ? prospect_address : prospect_integer)(forecast, base);
    if (is_array && !start && term_is_number(index) && index->number < base.type->count)
        return prospect_inside(forecast, base, type, 8 * index->number * type->size, 0);
    if (base.type->is_dynamic || (type->size == 0 && !(term_is_number(index) && !index->number)))
        return prospect_unforeseen(forecast, type);
    const struct term *distance = term_apply_number(arena, index, AGENT_MUL, type->size);
    return prospect_at(forecast, type, term_apply(arena, start, AGENT_ADD, distance));
}

static struct prospect first_element(struct forecast *forecast, struct prospect base)
{
    return element_at(forecast, base, term_number(forecast_arena(forecast), 0));
}

/* An operand as `object` has it, with an array or a function turned into a pointer. */
static struct prospect scalar(struct forecast *forecast, const struct node *node, size_t index)
{
    struct prospect prospect = object(forecast, node, index);
    if (prospect.type->kind == TYPE_ARRAY)
        return pointer_to(forecast, first_element(forecast, prospect));
    return prospect.type->kind == TYPE_FUNCTION ? pointer_to(forecast, prospect) : prospect;
}

static struct prospect constant(struct forecast *forecast, const struct node *node)
{
    return anchor_constant(forecast, node->constant);
}

static struct prospect variable(struct forecast *forecast, const struct node *node)
{
    if (forecast->returned && node->kind != NODE_VARIABLE)
        return anchor_kept(forecast, node->variable);
    return (node->kind == NODE_ENTRY_VALUE ? anchor_entry_value : anchor_variable)(forecast,
                                                                                   node->variable);
}

static struct prospect at_address(struct forecast *forecast, const struct node *node)
{
    return prospect_at(forecast, node->type,
                       term_number(forecast_arena(forecast), (uint64_t)node->number));
}

static struct prospect in_register(struct forecast *forecast, const struct node *node)
{
    const struct reg *reg = node->reg;
    if (reg->dwarf == NO_DWARF_NUMBER || reg_by_dwarf(node->layout, (unsigned)reg->dwarf) != reg)
        return prospect_unforeseen(forecast, node->type);
    struct part part = forecast_register(forecast, (uint64_t)reg->dwarf, 8 * node->type->size);
    return prospect_of_parts(forecast, node->type, &part, 1);
}

static struct prospect return_value(struct forecast *forecast, const struct node *node)
{
    bool is_typed = forecast->returned && forecast->returned->type->kind != TYPE_VOID;
    return is_typed ? *forecast->returned : prospect_of_number(forecast, node->type, &term_absent);
}

static struct prospect known_only_later(struct forecast *forecast, const struct node *node)
{
    return prospect_of_number(forecast, node->type, NULL);
}

/* A call site could read anything. */
static struct prospect entry_register(struct forecast *forecast, const struct node *node)
{
    return forecast->returned || forecast->has_entry_record
               ? prospect_of_number(forecast, node->type, NULL)
               : prospect_unforeseen(forecast, node->type);
}

static struct prospect unary(struct forecast *forecast, const struct node *node)
{
    if (node->kind == NODE_CAST && !type_is_scalar(node->type))
        return prospect_inside(forecast, object(forecast, node, 0), node->type, 0, 0);
    return prospect_of_number(forecast, node->type,
                              foresee_unary(forecast, node, scalar(forecast, node, 0)));
}

static const struct term *truth_of(struct forecast *forecast, struct prospect prospect)
{
    return term_truth(forecast_arena(forecast), prospect_integer(forecast, prospect));
}

/* A term that is 0 only where the prospect is false, or NULL. */
static const struct term *bound_of(struct forecast *forecast, struct prospect prospect)
{
    const struct term *truth = truth_of(forecast, prospect);
    return term_is_computable(truth) ? truth : prospect.bound;
}

static struct prospect negation(struct forecast *forecast, const struct node *node)
{
    const struct term *number = prospect_integer(forecast, object(forecast, node, 0));
    return prospect_of_number(forecast, node->type, term_not(forecast_arena(forecast), number));
}

/* NODE_AND and NODE_OR. */
static struct prospect logic(struct forecast *forecast, const struct node *node)
{
    struct arena *arena = forecast_arena(forecast);
    struct prospect left = object(forecast, node, 0), right = object(forecast, node, 1);
    const struct term *first = truth_of(forecast, left), *second = truth_of(forecast, right);
    const struct term *no = term_number(arena, 0), *yes = term_number(arena, 1);
    if (node->kind == NODE_OR)
        return prospect_of_number(forecast, node->type, term_choose(arena, first, yes, second));
    struct prospect both =
        prospect_of_number(forecast, node->type, term_choose(arena, first, second, no));
    both.bound = term_choose(arena, first, bound_of(forecast, right), no);
    if (!term_is_computable(both.bound))
        both.bound = bound_of(forecast, left);
    return both;
}

/* NODE_DEREFERENCE and NODE_INDEX. A strict one must be known to lie inside its array. */
static struct prospect element(struct forecast *forecast, const struct node *node)
{
    struct prospect base = object(forecast, node, 0);
    if (base.type->kind == TYPE_FUNCTION)
        return base;
    const struct term *index = node->kind == NODE_INDEX
                                   ? prospect_integer(forecast, scalar(forecast, node, 1))
                                   : term_number(forecast_arena(forecast), 0);
    bool is_inside = term_is_number(index) && index->number < base.type->count;
    if (!points(base) || base.type->first_index ||
        (forecast->must_be_sure && node->is_strict && base.type->kind == TYPE_ARRAY && !is_inside))
        return prospect_unforeseen(forecast, node->type);
    return element_at(forecast, base, index);
}

static struct prospect address(struct forecast *forecast, const struct node *node)
{
    return pointer_to(forecast, object(forecast, node, 0));
}

static struct prospect size_of(struct forecast *forecast, const struct node *node)
{
    if (node->operand_type->size == 0)
        return prospect_unforeseen(forecast, node->type);
    return prospect_of_number(forecast, node->type,
                              term_number(forecast_arena(forecast), node->operand_type->size));
}

static struct prospect member(struct forecast *forecast, const struct node *node)
{
    struct prospect whole = object(forecast, node, 0);
    struct prospect part = prospect_member(
        forecast, points(whole) ? first_element(forecast, whole) : whole, node->member);
    part.type = type_complete(forecast->evaluator, part.type);
    return part;
}

static struct prospect binary(struct forecast *forecast, const struct node *node)
{
    struct prospect left = scalar(forecast, node, 0), right = scalar(forecast, node, 1);
    return prospect_of_number(forecast, node->type, foresee_binary(forecast, node, left, right));
}

static struct prospect repeat(struct forecast *forecast, const struct node *node)
{
    struct prospect first = object(forecast, node, 0);
    const struct term *count = prospect_integer(forecast, scalar(forecast, node, 1));
    if (!term_is_number(count) || count->number == 0 || count->number > INT32_MAX)
        return prospect_unforeseen(forecast, node->type);
    return prospect_at(forecast, type_array_of(forecast->evaluator, first.type, count->number),
                       prospect_address(forecast, first));
}

static struct prospect text(struct forecast *forecast, const struct node *node, size_t index)
{
    struct prospect string = object(forecast, node, index);
    if (!node->operands[index]->constant)
        prospect_read_string(forecast, string);
    return string;
}

static struct prospect string_length(struct forecast *forecast, const struct node *node)
{
    text(forecast, node, 0);
    return prospect_of_number(forecast, node->type, NULL);
}

static struct prospect strings_equal(struct forecast *forecast, const struct node *node)
{
    const struct prospect strings[] = { text(forecast, node, 0), text(forecast, node, 1) };
    size_t fixed = node->operands[1]->constant != NULL;
    const struct value *literal = node->pads_with_blanks ? NULL : node->operands[fixed]->constant;
    return prospect_of_number(forecast, node->type,
                              literal ? foresee_text_equal(forecast, strings[!fixed], literal)
                                      : NULL);
}

static struct prospect conditional(struct forecast *forecast, const struct node *node)
{
    struct arena *arena = forecast_arena(forecast);
    if (!type_is_scalar(node->type))
        return prospect_unforeseen(forecast, node->type);
    const struct term *numbers[3] = { prospect_integer(forecast, object(forecast, node, 0)) };
    for (size_t i = 1; i < COUNT_OF(numbers); i++) {
        struct prospect chosen = scalar(forecast, node, i);
        forecast->is_doubtful |= !type_is_scalar(chosen.type) ||
                                 (!node->operand_type && chosen.type->target != node->type->target);
        numbers[i] = foresee_conversion(arena, prospect_integer(forecast, chosen), node->type);
    }
    return prospect_of_number(forecast, node->type,
                              term_choose(arena, numbers[0], numbers[1], numbers[2]));
}

static struct prospect foresee(struct forecast *forecast, const struct node *node)
{
    static struct prospect (*const ways[NODE_KIND_COUNT])(struct forecast *,
                                                          const struct node *) = {
        [NODE_LITERAL] = constant,
        [NODE_INTEGER] = constant,
        [NODE_VARIABLE] = variable,
        [NODE_LOCAL] = variable,
        [NODE_ENTRY_VALUE] = variable,
        [NODE_OBJECT] = at_address,
        [NODE_REGISTER] = in_register,
        [NODE_RETURN_VALUE] = return_value,
        [NODE_ELAPSED_TIME] = known_only_later,
        [NODE_ENTRY_REGISTER] = entry_register,
        [NODE_THREAD_ID] = known_only_later,
        [NODE_PLUS... NODE_COMPLEMENT] = unary,
        [NODE_NOT] = negation,
        [NODE_DEREFERENCE] = element,
        [NODE_ADDRESS] = address,
        [NODE_SIZEOF] = size_of,
        [NODE_CAST] = unary,
        [NODE_MEMBER] = member,
        [NODE_STRLEN] = string_length,
        [NODE_MULTIPLY... NODE_NOT_EQUAL] = binary,
        [NODE_AND] = logic,
        [NODE_OR] = logic,
        [NODE_INDEX] = element,
        [NODE_REPEAT] = repeat,
        [NODE_STREQ] = strings_equal,
        [NODE_CONDITIONAL] = conditional,
    };
    return ways[node->kind] ? ways[node->kind](forecast, node)
                            : prospect_unforeseen(forecast, node->type);
}

struct prospect expr_foresee(const struct expr *expr, struct forecast *forecast)
{
    return foresee(forecast, expr->root);
}

struct prospect expr_foresee_condition(const struct expr *condition, struct forecast *forecast)
{
    return referent(forecast, foresee(forecast, condition->root));
}

bool expr_to_bytecode(const struct expr *condition, const struct expr_context *context,
                      struct buffer *code)
{
    AUTO_FORECAST struct forecast forecast = forecast_new(context->evaluator, context->frame);
    forecast.must_be_sure = true;
    const struct term *bound = bound_of(&forecast, expr_foresee_condition(condition, &forecast));
    if (!bound)
        return false;
    term_emit(code, bound);
    buffer_add_char(code, AGENT_END);
    return true;
}
