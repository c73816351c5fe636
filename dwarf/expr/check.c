/* C's typing rules. They run once, so that evaluation need not think about types. */
#include "dwarf/expr/check.h"

#include "dwarf/value/type_derive.h"

const struct type *expr_decayed(struct evaluator *arena, const struct type *type)
{
    if (type->kind == TYPE_REFERENCE)
        type = type->target;
    if (type->kind == TYPE_ARRAY)
        return type_pointer_to(arena, type->target);
    return type->kind == TYPE_FUNCTION ? type_pointer_to(arena, type) : type;
}

struct error *check_wrong_operands(const struct check *check)
{
    const struct node *node = check->node;
    const char *symbol = node->kind == NODE_INDEX ? "[]" : node->token.text;
    if (node->operands[1])
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "%s does not apply to '%s' and '%s'", symbol,
                             node->operands[0]->type->name, node->operands[1]->type->name);
    return expr_error_at(node->token.position, ERROR_UNSUPPORTED, "%s does not apply to '%s'",
                         symbol, node->operands[0]->type->name);
}

struct error *check_result_if(const struct check *check, bool allowed, const struct type *type)
{
    check->node->type = type;
    return allowed ? NULL : check_wrong_operands(check);
}

static const struct type *int_type(const struct check *check)
{
    return type_builtin(check->arena, BUILTIN_INT);
}

/* What a comparison or a logical operator gives. C++ itself prints that as a number, so only
 * what goes on to use it sees a bool. */
static const struct type *truth_type(const struct check *check)
{
    return check->language == LANGUAGE_CXX && check->is_operand ? bool_type(check)
                                                                : int_type(check);
}

static bool is_long_long(const struct type *type)
{
    return type_is_builtin(type, BUILTIN_LONG_LONG) ||
           type_is_builtin(type, BUILTIN_UNSIGNED_LONG_LONG);
}

static const struct type *long_long_type(struct evaluator *arena, bool is_signed)
{
    return type_builtin(arena, is_signed ? BUILTIN_LONG_LONG : BUILTIN_UNSIGNED_LONG_LONG);
}

static bool enumerators_fit_int(const struct type *type)
{
    size_t count;
    const struct enumerator *enumerators = type_enumerators(type, &count);
    for (size_t i = 0; i < count; i++)
        if (enumerators[i].number != (int32_t)enumerators[i].number)
            return false;
    return type->size <= sizeof(int32_t);
}

/* The integer promotions, which leave other types as they are. */
static const struct type *promoted(struct evaluator *arena, const struct node *operand)
{
    const struct type *type = expr_decayed(arena, operand->type);
    if (!is_integer(type))
        return type;
    uint64_t bits = operand->bit_size ? operand->bit_size : type->size * 8;
    if (bits < 32 || (type->kind == TYPE_ENUM && enumerators_fit_int(type)))
        return type_builtin(arena, BUILTIN_INT);
    return is_long_long(type) ? long_long_type(arena, type->is_signed)
                              : type_integer(arena, type->size, type->is_signed);
}

/* The usual arithmetic conversions. */
static const struct type *common_type(struct evaluator *arena, const struct node *left_node,
                                      const struct node *right_node)
{
    const struct type *left = promoted(arena, left_node), *right = promoted(arena, right_node);
    if ((left->kind == TYPE_FLOAT) != (right->kind == TYPE_FLOAT))
        return left->kind == TYPE_FLOAT ? left : right;
    if (left->size != right->size)
        return left->size > right->size ? left : right;
    if (is_long_long(left) || is_long_long(right))
        return long_long_type(arena, left->is_signed && right->is_signed);
    return left->kind == TYPE_FLOAT || !left->is_signed ? left : right;
}

static struct error *check_sign(struct check *check)
{
    bool allowed =
        check->node->kind == NODE_COMPLEMENT ? is_integer(check->left) : is_arithmetic(check->left);
    return check_result_if(check, allowed, promoted(check->arena, check->node->operands[0]));
}

struct error *check_each_operand(struct check *check, check_rule *rule)
{
    TRY(rule(check));
    if (!check->right)
        return NULL;
    struct node holder = { check->node->kind, check->node->token,
                           .operands = { check->node->operands[1] } };
    struct check second = { check->arena, check->language, &holder, .left = check->right };
    TRY(rule(&second));
    check->node->operands[1] = holder.operands[0];
    check->right = second.left;
    return NULL;
}

static struct error *check_logic(struct check *check)
{
    TRY(check_each_operand(check, check_as_scalar));
    return check_result_if(
        check, type_is_scalar(check->left) && (!check->right || type_is_scalar(check->right)),
        truth_type(check));
}

static struct error *check_arithmetic(struct check *check)
{
    struct node *node = check->node;
    node->operand_type = common_type(check->arena, node->operands[0], node->operands[1]);
    return check_result_if(check, is_arithmetic(check->left) && is_arithmetic(check->right),
                           node->operand_type);
}

static struct error *check_bits(struct check *check)
{
    if (!is_integer(check->left) || !is_integer(check->right))
        return check_wrong_operands(check);
    return check_arithmetic(check);
}

static struct error *check_shift(struct check *check)
{
    return check_result_if(check, is_integer(check->left) && is_integer(check->right),
                           promoted(check->arena, check->node->operands[0]));
}

static struct error *check_additive(struct check *check)
{
    const struct type *left = check->left, *right = check->right;
    if (!is_pointer(left) && !is_pointer(right))
        return check_arithmetic(check);

    const struct type *pointer = is_pointer(left) ? left : right, *target = pointer->target;
    TRY(check_complete(check, &target));
    if (check->node->kind == NODE_ADD)
        return check_result_if(check, is_integer(left) || is_integer(right), pointer);
    if (is_pointer(left) && is_pointer(right))
        return check_result_if(check,
                               target->size == type_complete(check->arena, right->target)->size,
                               type_builtin(check->arena, BUILTIN_LONG));
    return check_result_if(check, is_integer(right), pointer);
}

static struct error *check_comparison(struct check *check)
{
    TRY(check_each_operand(check, check_as_scalar));
    struct node *node = check->node;
    const struct type *left = check->left, *right = check->right;
    if (is_string_literal(node->operands[0]) || is_string_literal(node->operands[1]))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "%s would compare addresses; to compare text, use $_streq(a, b)",
                             node->token.text);
    if (!is_pointer(left) && !is_pointer(right)) {
        TRY(check_arithmetic(check));
        return check_result_if(check, true, truth_type(check));
    }
    TRY(check_common_base(check, node->operands));
    node->operand_type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    const struct type *other = is_pointer(left) ? right : left;
    return check_result_if(check, is_pointer(other) || is_integer(other), truth_type(check));
}

/* What the two results of ?: are converted to; NULL if each stays as it is. */
static const struct type *common_result(const struct check *check, const struct type *first,
                                        const struct type *second)
{
    const struct node *one = check->node->operands[1], *other = check->node->operands[2];
    if (is_arithmetic(first) && is_arithmetic(second)) {
        if (first->kind == TYPE_ENUM && type_is_same(first, second))
            return NULL;
        if (check->language == LANGUAGE_CXX && type_is_same(first, second))
            return node_is_lvalue(one) && node_is_lvalue(other) ? NULL : first;
        return common_type(check->arena, one, other);
    }
    if (is_pointer(first) != is_pointer(second))
        return is_integer(first) ? second : is_integer(second) ? first : NULL;
    if (!is_pointer(first) || is_string_literal(one) || is_string_literal(other))
        return NULL;
    if (node_is_null(one) || node_is_null(other))
        return node_is_null(one) ? second : first;
    if (first->target->kind == TYPE_VOID || second->target->kind == TYPE_VOID)
        return first->target->kind == TYPE_VOID ? first : second;
    return second->target->is_const && type_is_same(first, second) ? second : NULL;
}

static struct error *check_conditional(struct check *check)
{
    TRY(check_as_scalar(check));
    struct node *node = check->node;
    TRY(check_common_base(check, &node->operands[1]));
    const struct type *first = expr_decayed(check->arena, node->operands[1]->type);
    const struct type *second = expr_decayed(check->arena, node->operands[2]->type);
    if (!type_is_scalar(check->left))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is neither true nor false", check->left->name);
    node->operand_type = common_result(check, first, second);
    if (!node->operand_type && (first->kind != second->kind || first->size != second->size))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "the two results have unlike types, '%s' and '%s'", first->name,
                             second->name);
    return check_result_if(check, true, node->operand_type ?: first);
}

static check_rule *const rules[NODE_KIND_COUNT] = {
    [NODE_PLUS] = check_sign,
    [NODE_NEGATE] = check_sign,
    [NODE_COMPLEMENT] = check_sign,
    [NODE_NOT] = check_logic,
    [NODE_DEREFERENCE] = check_dereference,
    [NODE_ADDRESS] = check_address,
    [NODE_SIZEOF] = check_sizeof,
    [NODE_CAST] = check_cast,
    [NODE_MEMBER] = check_member,
    [NODE_BASE] = check_member,
    [NODE_CONTENTS] = check_contents,
    [NODE_HAS_VALUE] = check_has_value,
    [NODE_HOLDS] = check_holds,
    [NODE_INNER] = check_inner,
    [NODE_UNSIZED] = check_unsized,
    [NODE_STRLEN] = check_strings,
    [NODE_MULTIPLY] = check_arithmetic,
    [NODE_DIVIDE] = check_arithmetic,
    [NODE_REMAINDER] = check_bits,
    [NODE_ADD] = check_additive,
    [NODE_SUBTRACT] = check_additive,
    [NODE_SHIFT_LEFT] = check_shift,
    [NODE_SHIFT_RIGHT] = check_shift,
    [NODE_BIT_AND] = check_bits,
    [NODE_BIT_XOR] = check_bits,
    [NODE_BIT_OR] = check_bits,
    [NODE_LESS] = check_comparison,
    [NODE_LESS_EQUAL] = check_comparison,
    [NODE_GREATER] = check_comparison,
    [NODE_GREATER_EQUAL] = check_comparison,
    [NODE_EQUAL] = check_comparison,
    [NODE_NOT_EQUAL] = check_comparison,
    [NODE_AND] = check_logic,
    [NODE_OR] = check_logic,
    [NODE_INDEX] = check_index,
    [NODE_REPEAT] = check_repeat,
    [NODE_STREQ] = check_strings,
    [NODE_CONDITIONAL] = check_conditional,
    [NODE_ELEMENT] = check_element,
    [NODE_CALL] = check_call,
    [NODE_ARGUMENT] = check_argument,
    [NODE_PART] = check_part,
    [NODE_AFTER] = check_after,
    [NODE_PAIR] = check_pair,
};

struct error *check_as_in_c(struct check *check)
{
    return rules[check->node->kind](check);
}

struct error *check_insert(struct check *check, enum node_kind kind)
{
    struct node *node = evaluator_alloc(check->arena, sizeof *node);
    *node = (struct node){ kind, check->node->token, .operands = { check->node->operands[0] } };
    TRY(check_as_in_c(&(struct check){ check->arena, check->language, node, .left = check->left }));
    check->node->operands[0] = node;
    check->left = expr_decayed(check->arena, node->type);
    return NULL;
}

static const struct value *constant_of(struct evaluator *arena, const struct node *leaf)
{
    const struct token *token = &leaf->token;
    if (leaf->kind == NODE_INTEGER)
        return value_from_integer(arena, leaf->type, leaf->number);
    if (token->kind == TOKEN_STRING)
        return value_from_bytes(arena, leaf->type, token->units);
    if (token->kind == TOKEN_FLOAT)
        return value_from_float(arena, leaf->type, token->real);
    return value_from_integer(arena, leaf->type, token->integer);
}

/* A type's name is no value, and what has no debug information has a type only once it is cast. */
static struct error *check_leaf(struct evaluator *arena, const struct node *parent,
                                struct node *leaf)
{
    enum node_kind use = parent ? parent->kind : NODE_KIND_COUNT;
    if (leaf->kind == NODE_TYPE && use != NODE_SIZEOF)
        return expr_error_at(leaf->token.position, ERROR_UNSUPPORTED, "'%s' is a type, not a value",
                             leaf->name);
    if ((leaf->kind == NODE_LITERAL || leaf->kind == NODE_INTEGER) && !leaf->constant)
        leaf->constant = constant_of(arena, leaf);
    if (leaf->type)
        return NULL;
    if (use == NODE_CAST)
        leaf->type = type_complete(arena, parent->type);
    else if (use == NODE_ADDRESS)
        leaf->type = type_builtin(arena, BUILTIN_VOID);
    else if (leaf->kind == NODE_RETURN_VALUE && !parent)
        leaf->type = &type_unknown;
    else if (leaf->kind == NODE_RETURN_VALUE)
        return expr_error_at(leaf->token.position, ERROR_UNSUPPORTED,
                             "the debug information does not give the type of $retval; "
                             "use a register instead");
    else
        return expr_error_at(leaf->token.position, ERROR_UNSUPPORTED,
                             "'%s' has no debug information; cast it to its type, as in (int)%s",
                             leaf->name, leaf->name);
    return NULL;
}

static struct error *check_node(struct expr *expr, const struct node *parent, struct node *node)
{
    struct evaluator *arena = &expr->arena;
    if (expr->language == LANGUAGE_RUST && node->kind == NODE_ADDRESS &&
        node->operands[0]->kind == NODE_LITERAL)
        *node = *node->operands[0]; /* As in map[&7]. */
    if (!node->operands[0])
        return check_leaf(arena, parent, node);
    for (size_t i = 0; i < COUNT_OF(node->operands) && node->operands[i]; i++)
        TRY(check_node(expr, node, node->operands[i]));

    struct check check = { arena, expr->language, node,
                           .left = expr_decayed(arena, node->operands[0]->type),
                           .is_operand = parent };
    if (node->operands[1])
        check.right = expr_decayed(arena, node->operands[1]->type);
    if (node->kind == NODE_EQUAL || node->kind == NODE_NOT_EQUAL) {
        TRY(check_has_fortran_text(&check) ? check_fortran_equality(&check)
                                           : check_text_equality(&check));
        if (node->type)
            return NULL;
    }
    if ((node->kind >= NODE_PLUS && node->kind <= NODE_NOT) ||
        (node->kind >= NODE_MULTIPLY && node->kind <= NODE_INDEX))
        TRY(check_each_operand(&check, check_as_number));
    TRY(language_is_like_c(expr->language) ? check_as_in_c(&check) : check_strictly(&check));
    return node->operands[0] ? NULL : check_leaf(arena, parent, node); /* A static member. */
}

struct error *expr_check_part(struct expr *expr, struct node *node)
{
    return check_node(expr, NULL, node);
}

struct error *expr_check(struct expr *expr)
{
    TRY(check_node(expr, NULL, expr->root));
    if (!expr->is_condition || expr->inner_depth)
        return NULL;
    struct node holder = { NODE_NOT, expr->root->token, .operands = { expr->root } };
    TRY(check_as_scalar(&(struct check){ &expr->arena, expr->language, &holder,
                                         .left = expr_decayed(&expr->arena, expr->root->type) }));
    expr->root = holder.operands[0];
    return NULL;
}
