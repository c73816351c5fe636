/* C's typing rules. They run once, so that evaluation need not think about types. */
#include "base/suggest.h"
#include "dwarf/expr/tree.h"

enum {
    BASE_MAX_VISITS = 1000
};

const struct type *expr_decayed(struct evaluator *arena, const struct type *type)
{
    if (type->kind == TYPE_REFERENCE)
        type = type->target;
    if (type->kind == TYPE_ARRAY)
        return type_pointer_to(arena, type->target);
    return type->kind == TYPE_FUNCTION ? type_pointer_to(arena, type) : type;
}

static const struct type *referent(const struct type *type)
{
    return type->kind == TYPE_REFERENCE ? type->target : type;
}

static bool is_integer(const struct type *type)
{
    return type->kind == TYPE_BOOL || type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM;
}

static bool is_arithmetic(const struct type *type)
{
    return is_integer(type) || type->kind == TYPE_FLOAT;
}

static bool is_pointer(const struct type *type)
{
    return type->kind == TYPE_POINTER;
}

static bool is_string(const struct type *type)
{
    return is_pointer(type) && type->target->kind == TYPE_INTEGER && type->target->size == 1;
}

static bool has_members(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* A node being checked, with what its operands act as. */
struct check {
    struct evaluator *arena;
    struct node *node;
    const struct type *left, *right;
};

static struct error *wrong_operands(const struct check *check)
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

static struct error *result_if(const struct check *check, bool allowed, const struct type *type)
{
    check->node->type = type;
    return allowed ? NULL : wrong_operands(check);
}

static const struct type *int_type(const struct check *check)
{
    return type_builtin(check->arena, BUILTIN_INT);
}

static const struct type *integer_type(struct evaluator *arena, uint64_t size, bool is_signed)
{
    unsigned which = BUILTIN_INT;
    while (which < BUILTIN_INT128 && type_builtin(arena, which)->size < size)
        which += 2;
    return type_builtin(arena, which + !is_signed);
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
    return integer_type(arena, type->size, type->is_signed);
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
    return left->kind == TYPE_FLOAT || !left->is_signed ? left : right;
}

static struct error *check_sign(const struct check *check)
{
    bool allowed =
        check->node->kind == NODE_COMPLEMENT ? is_integer(check->left) : is_arithmetic(check->left);
    return result_if(check, allowed, promoted(check->arena, check->node->operands[0]));
}

static struct error *check_logic(const struct check *check)
{
    return result_if(check,
                     type_is_scalar(check->left) && (!check->right || type_is_scalar(check->right)),
                     int_type(check));
}

static struct error *check_arithmetic(const struct check *check)
{
    struct node *node = check->node;
    node->operand_type = common_type(check->arena, node->operands[0], node->operands[1]);
    return result_if(check, is_arithmetic(check->left) && is_arithmetic(check->right),
                     node->operand_type);
}

static struct error *check_bits(const struct check *check)
{
    if (!is_integer(check->left) || !is_integer(check->right))
        return wrong_operands(check);
    return check_arithmetic(check);
}

static struct error *check_shift(const struct check *check)
{
    return result_if(check, is_integer(check->left) && is_integer(check->right),
                     promoted(check->arena, check->node->operands[0]));
}

static struct error *require_complete(const struct check *check, const struct type **type)
{
    *type = type_complete(check->arena, *type);
    if (!(*type)->is_incomplete && (*type)->kind != TYPE_UNSUPPORTED)
        return NULL;
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "the debug information does not define '%s'", (*type)->name);
}

static struct error *check_additive(const struct check *check)
{
    const struct type *left = check->left, *right = check->right;
    if (!is_pointer(left) && !is_pointer(right))
        return check_arithmetic(check);

    const struct type *pointer = is_pointer(left) ? left : right, *target = pointer->target;
    TRY(require_complete(check, &target));
    if (check->node->kind == NODE_ADD)
        return result_if(check, is_integer(left) || is_integer(right), pointer);
    if (is_pointer(left) && is_pointer(right))
        return result_if(check, target->size == type_complete(check->arena, right->target)->size,
                         type_builtin(check->arena, BUILTIN_LONG));
    return result_if(check, is_integer(right), pointer);
}

static bool is_string_literal(const struct node *node)
{
    return node->kind == NODE_LITERAL && node->token.kind == TOKEN_STRING;
}

static struct error *check_comparison(const struct check *check)
{
    struct node *node = check->node;
    const struct type *left = check->left, *right = check->right;
    if (is_string_literal(node->operands[0]) || is_string_literal(node->operands[1]))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "%s would compare addresses; to compare text, use $_streq(a, b)",
                             node->token.text);
    if (!is_pointer(left) && !is_pointer(right)) {
        TRY(check_arithmetic(check));
        return result_if(check, true, int_type(check));
    }
    node->operand_type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    const struct type *other = is_pointer(left) ? right : left;
    return result_if(check, is_pointer(other) || is_integer(other), int_type(check));
}

static struct error *check_strings(const struct check *check)
{
    return result_if(check, is_string(check->left) && (!check->right || is_string(check->right)),
                     int_type(check));
}

static struct error *result_pointed_to(const struct check *check, const struct type *pointer)
{
    if (!is_pointer(pointer))
        return wrong_operands(check);
    if (pointer->target->kind == TYPE_VOID)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "a 'void *' does not say what it points to; cast it first");
    return result_if(check, true, type_complete(check->arena, pointer->target));
}

static struct error *check_dereference(const struct check *check)
{
    return result_pointed_to(check, check->left);
}

static struct error *check_index(const struct check *check)
{
    struct node *node = check->node;
    if (is_integer(check->right))
        return result_pointed_to(check, check->left);
    if (!is_integer(check->left))
        return wrong_operands(check);
    TRY(result_pointed_to(check, check->right));
    struct node *index = node->operands[0];
    node->operands[0] = node->operands[1];
    node->operands[1] = index;
    return NULL;
}

static struct error *require_object(const struct check *check)
{
    switch (check->node->operands[0]->kind) {
    case NODE_VARIABLE:
    case NODE_LOCAL:
    case NODE_OBJECT:
    case NODE_THREAD_LOCAL:
    case NODE_DEREFERENCE:
    case NODE_MEMBER:
    case NODE_INDEX:
    case NODE_REPEAT:
    case NODE_CAST:
    case NODE_CONDITIONAL:
        return NULL;
    default:
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "%s needs an object in memory", check->node->token.text);
    }
}

static struct error *check_address(const struct check *check)
{
    check->node->type = type_pointer_to(check->arena, referent(check->node->operands[0]->type));
    return require_object(check);
}

static struct error *check_repeat(const struct check *check)
{
    const struct type *element = referent(check->node->operands[0]->type);
    TRY(require_object(check));
    TRY(require_complete(check, &element));
    struct type *array = evaluator_alloc(check->arena, sizeof *array);
    *array = *type_array_of(check->arena, element, 0);
    array->is_dynamic = true;
    return result_if(check, is_integer(check->right), array);
}

static struct error *check_sizeof(const struct check *check)
{
    struct node *node = check->node;
    node->type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    node->operand_type = referent(node->operands[0]->type);
    return require_complete(check, &node->operand_type);
}

static void suggest_members(const struct type *type, struct suggestions *near, int depth)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (members[i].name && !members[i].is_base)
            suggestions_offer(near, members[i].name);
        else if (has_members(members[i].type) && depth < 2)
            suggest_members(members[i].type, near, depth + 1);
    }
}

/* As in gdb, "." and "->" each take a struct or a pointer to one. */
static struct error *check_member(const struct check *check)
{
    struct node *node = check->node;
    const struct type *type = is_pointer(check->left) ? check->left->target : check->left;
    if (!has_members(type))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is not a struct or union, so it has no member '%s'",
                             node->operands[0]->type->name, node->name);
    TRY(require_complete(check, &type));

    const struct value *member =
        value_member(value_unknown(check->arena, type, VALUE_OPTIMIZED_OUT, ""), node->name);
    if (member) {
        node->type = member->type;
        node->bit_size = member->bit_size;
        return NULL;
    }
    struct suggestions near = { .typed = node->name };
    suggest_members(type, &near, 0);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return expr_error_at(node->token.position, ERROR_NOT_FOUND, "'%s' has no member '%s'%s",
                         type->name, node->name, hint);
}

static bool is_same_class(struct type a, struct type b)
{
    const char *a_name = dwarf_diename(&a.die), *b_name = dwarf_diename(&b.die);
    return a_name && b_name && !strcmp(a_name, b_name);
}

/* The base class `base` within `derived`, with its offset from there; its type is NULL if none. */
static struct member find_base(struct evaluator *arena, const struct type *derived,
                               const struct type *base, int *visits)
{
    size_t count = 0;
    const struct member *members = NULL;
    if (derived->kind == TYPE_STRUCT && base->kind == TYPE_STRUCT && ++*visits < BASE_MAX_VISITS)
        members = type_members(type_complete(arena, derived), &count);
    for (size_t i = 0; i < count && members[i].is_base; i++) {
        if (is_same_class(*members[i].type, *base))
            return members[i];
        struct member inner = find_base(arena, members[i].type, base, visits);
        inner.bit_offset += members[i].bit_offset;
        inner.is_computed |= members[i].is_computed;
        if (inner.type)
            return inner;
    }
    return (struct member){ 0 };
}

static struct error *check_pointer_cast(const struct check *check)
{
    const struct type *from = check->left->target, *to = check->node->type->target;
    struct member up = find_base(check->arena, from, to, &(int){ 0 });
    struct member down = find_base(check->arena, to, from, &(int){ 0 });
    if (up.is_computed || down.is_computed)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "cannot cast through a virtual base class; name its member instead");
    check->node->number = ((int128_t)up.bit_offset - (int128_t)down.bit_offset) / 8;
    return NULL;
}

static struct error *check_cast(const struct check *check)
{
    struct node *node = check->node;
    const struct type *from = check->left, *to = node->type;
    if (is_pointer(from) && is_pointer(to))
        return check_pointer_cast(check);
    if ((is_arithmetic(from) && is_arithmetic(to)) || (is_integer(from) && is_pointer(to)) ||
        (is_pointer(from) && is_integer(to)))
        return NULL;

    from = referent(node->operands[0]->type);
    TRY(require_complete(check, &node->type));
    if (node->type->size == from->size && !type_is_scalar(to))
        return NULL;
    return expr_error_at(node->token.position, ERROR_UNSUPPORTED, "cannot cast '%s' to '%s'",
                         from->name, to->name);
}

static struct error *check_conditional(const struct check *check)
{
    struct node *node = check->node;
    const struct type *first = check->right;
    const struct type *second = expr_decayed(check->arena, node->operands[2]->type);
    if (!type_is_scalar(check->left))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is neither true nor false", check->left->name);
    bool are_alike = !strcmp(first->name, second->name);
    if (is_arithmetic(first) && is_arithmetic(second) && !(are_alike && first->kind == TYPE_ENUM))
        node->operand_type = common_type(check->arena, node->operands[1], node->operands[2]);
    else if (is_pointer(first) ? is_integer(second) : is_pointer(second) && is_integer(first))
        node->operand_type = is_pointer(first) ? first : second;
    else if (first->kind != second->kind || first->size != second->size)
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "the two results have unlike types, '%s' and '%s'", first->name,
                             second->name);
    return result_if(check, true, node->operand_type ? node->operand_type : first);
}

static struct error *(*const rules[NODE_KIND_COUNT])(const struct check *) = {
    [NODE_PLUS] = check_sign,
    [NODE_NEGATE] = check_sign,
    [NODE_COMPLEMENT] = check_sign,
    [NODE_NOT] = check_logic,
    [NODE_DEREFERENCE] = check_dereference,
    [NODE_ADDRESS] = check_address,
    [NODE_SIZEOF] = check_sizeof,
    [NODE_CAST] = check_cast,
    [NODE_MEMBER] = check_member,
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
};

static const struct value *constant_of(struct evaluator *arena, const struct node *leaf)
{
    const struct token *token = &leaf->token;
    if (leaf->kind == NODE_INTEGER)
        return value_from_integer(arena, leaf->type, leaf->number);
    if (token->kind == TOKEN_STRING)
        return value_from_bytes(arena, leaf->type, token->text);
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
    if (leaf->kind == NODE_LITERAL || leaf->kind == NODE_INTEGER)
        leaf->constant = constant_of(arena, leaf);
    if (leaf->type)
        return NULL;
    if (use == NODE_CAST)
        leaf->type = type_complete(arena, parent->type);
    else if (use == NODE_ADDRESS || leaf->kind == NODE_RETURN_VALUE)
        leaf->type = type_builtin(arena, BUILTIN_VOID);
    else
        return expr_error_at(leaf->token.position, ERROR_UNSUPPORTED,
                             "'%s' has no debug information; cast it to its type, as in (int)%s",
                             leaf->name, leaf->name);
    return NULL;
}

static struct error *check_node(struct evaluator *arena, const struct node *parent,
                                struct node *node)
{
    if (!node->operands[0])
        return check_leaf(arena, parent, node);
    for (size_t i = 0; i < COUNT_OF(node->operands) && node->operands[i]; i++)
        TRY(check_node(arena, node, node->operands[i]));

    struct check check = { arena, node, .left = expr_decayed(arena, node->operands[0]->type) };
    if (node->operands[1])
        check.right = expr_decayed(arena, node->operands[1]->type);
    return rules[node->kind](&check);
}

struct error *expr_check(struct evaluator *arena, struct node *node)
{
    return check_node(arena, NULL, node);
}
