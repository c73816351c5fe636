/* Where Rust's typing rules differ from C's: nothing is promoted, a number without a suffix has the
 * type of what it meets, and references are followed. Go and other languages are treated alike, but
 * refused where they are not known to agree. What such a language rejects keeps C's meaning. */
#include "dwarf/expr/check.h"
#include "dwarf/expr/classes.h"

enum {
    REFERENCE_MAX_DEPTH = 8
};

/* Or a Box. rustc describes them as pointers, so only the name tells. */
static bool is_reference(const struct check *check, const struct node *operand)
{
    Dwarf_Die die = operand->type->die;
    if (check->language != LANGUAGE_RUST || !is_pointer(operand->type))
        return false;
    const char *name = (operand->type->module ? dwarf_diename(&die) : NULL) ?: "";
    return operand->kind == NODE_ADDRESS || *name == '&' ||
           strstr(name, "alloc::boxed::Box<") == name;
}

static bool is_array(const struct node *operand)
{
    return operand && operand->type->kind == TYPE_ARRAY;
}

struct error *check_follow_references(struct check *check)
{
    for (int depth = 0; is_reference(check, check->node->operands[0]); depth++)
        TRY(depth < REFERENCE_MAX_DEPTH ? check_insert(check, NODE_DEREFERENCE)
                                        : check_wrong_operands(check));
    return NULL;
}

static bool is_comparison(const struct node *node)
{
    return node->kind >= NODE_LESS && node->kind <= NODE_NOT_EQUAL;
}

static bool is_shift(const struct node *node)
{
    return node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT;
}

/* The literals themselves stay as they are, so that evaluation can see whether they fit. */
static void infer_type(struct node *node, const struct type *type)
{
    if (!node || !node->is_untyped || node->kind == NODE_LITERAL)
        return;
    node->type = node->operand_type = type;
    infer_type(node->operands[0], type);
    infer_type(is_shift(node) ? NULL : node->operands[1], type);
}

/* The type in which two numbers are combined; NULL if the language would want a cast. */
static const struct type *unify(struct node *left, struct node *right)
{
    struct node *typed = left->is_untyped ? right : left, *other = typed == left ? right : left;
    const struct type *type = typed->type;
    if (typed->is_untyped || type->kind != other->type->kind || !is_arithmetic(type))
        return NULL;
    infer_type(other, type);
    bool are_alike = type->size == other->type->size && type->is_signed == other->type->is_signed;
    return are_alike || other->is_untyped ? type : NULL;
}

/* Languages disagree on how tightly shifts and bitwise operators bind. */
static bool has_doubtful_precedence(const struct node *node, const struct node *operand)
{
    bool is_infix = operand->kind >= NODE_MULTIPLY && operand->kind <= NODE_NOT_EQUAL;
    bool has_bits = (node->kind >= NODE_SHIFT_LEFT && node->kind <= NODE_BIT_OR) ||
                    (operand->kind >= NODE_SHIFT_LEFT && operand->kind <= NODE_BIT_OR);
    return is_infix && has_bits && !operand->is_grouped && operand->kind != node->kind;
}

/* From NODE_MULTIPLY to NODE_NOT_EQUAL. */
static struct error *check_infix(struct check *check)
{
    struct node *node = check->node, **operands = node->operands;
    if (check->language != LANGUAGE_RUST &&
        (has_doubtful_precedence(node, operands[0]) || has_doubtful_precedence(node, operands[1])))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "dwstub does not know this language's precedence; add parentheses");
    /* Beside a raw pointer, a reference becomes one. */
    if (!is_pointer(check->left) || !is_pointer(check->right) ||
        is_reference(check, operands[0]) == is_reference(check, operands[1]))
        TRY(check_each_operand(check, check_follow_references));
    TRY(check_as_in_c(check));
    if (is_array(operands[0]) || is_array(operands[1]))
        return check_wrong_operands(check);

    const struct type *type = is_shift(node) ? check->left : unify(operands[0], operands[1]);
    bool is_bitwise = node->kind >= NODE_BIT_AND && node->kind <= NODE_BIT_OR;
    if (type && (type->kind != TYPE_BOOL || is_bitwise) && type->kind != TYPE_ENUM)
        node->type = node->operand_type = type;
    if (is_comparison(node))
        node->type = bool_type(check);
    else
        node->is_untyped = operands[0]->is_untyped && (is_shift(node) || operands[1]->is_untyped);
    return NULL;
}

static bool is_fortran_text(const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->kind == TYPE_ARRAY && type->is_fortran && type->target->is_character &&
           type->module && dwarf_tag(&die) != DW_TAG_array_type;
}

bool check_has_fortran_text(const struct check *check)
{
    return is_fortran_text(referent(check->node->operands[0]->type)) ||
           is_fortran_text(referent(check->node->operands[1]->type));
}

struct error *check_fortran_equality(struct check *check)
{
    struct node *node = check->node;
    for (size_t i = 0; i < 2; i++) {
        const struct type *type = referent(node->operands[i]->type);
        if (!is_fortran_text(type) && !is_string_literal(node->operands[i]) && !type->is_character)
            return check_wrong_operands(check);
    }
    bool is_negated = node->kind == NODE_NOT_EQUAL;
    node->kind = NODE_STREQ;
    node->pads_with_blanks = true;
    node->type = bool_type(check);
    if (is_negated)
        check_negate(check);
    return NULL;
}

static struct error *check_prefix(struct check *check)
{
    struct node *node = check->node;
    TRY(check_follow_references(check));
    if (node->kind == NODE_NOT && check->language == LANGUAGE_RUST &&
        check->left->kind == TYPE_INTEGER && node->operands[0]->kind != NODE_STREQ)
        node->kind = NODE_COMPLEMENT;
    TRY(check_as_in_c(check));
    if (node->kind == NODE_NOT) {
        node->type = bool_type(check);
    } else if (check->left->kind == TYPE_INTEGER || check->left->kind == TYPE_FLOAT) {
        node->type = check->left;
        node->is_untyped = node->operands[0]->is_untyped;
    }
    return NULL;
}

static struct error *check_star(struct check *check)
{
    if (is_array(check->node->operands[0]))
        return check_wrong_operands(check);
    return check_as_in_c(check);
}

/* The fields of an Rc or a cell are private, so those of what it holds come first. */
static bool binds_in_target(const struct check *check)
{
    struct node node = *check->node;
    struct check inner = *check;
    inner.node = &node;
    if (check->language != LANGUAGE_RUST || is_pointer(check->left) || !check_can_unwrap(check) ||
        class_variant_named(check->left, node.name) ||
        error_discard(check_unwrap(&inner) ?: check_strictly(&inner)))
        return false;
    *check->node = node;
    return true;
}

/* What takes the object behind any references. */
static struct error *check_use(struct check *check)
{
    struct node *node = check->node;
    TRY(check_each_operand(check, check_follow_references));
    const struct type *type = node->operands[0]->type;
    if (check->language != LANGUAGE_RUST && is_pointer(type) && type->target->kind == TYPE_ARRAY)
        TRY(check_insert(check, NODE_DEREFERENCE));
    if (node->kind == NODE_MEMBER && binds_in_target(check))
        return NULL;
    TRY(check_as_in_c(check));
    if (node->kind == NODE_AND || node->kind == NODE_OR)
        node->type = bool_type(check);
    return NULL;
}

struct error *check_strictly(struct check *check)
{
    static check_rule *const rules[NODE_KIND_COUNT] = {
        [NODE_PLUS... NODE_NOT] = check_prefix,
        [NODE_DEREFERENCE] = check_star,
        [NODE_MEMBER] = check_use,
        [NODE_STRLEN] = check_use,
        [NODE_MULTIPLY... NODE_NOT_EQUAL] = check_infix,
        [NODE_AND... NODE_INDEX] = check_use,
        [NODE_STREQ] = check_use,
        [NODE_ELEMENT] = check_use,
    };
    check->node->is_strict = true;
    return (rules[check->node->kind] ?: check_as_in_c)(check);
}
