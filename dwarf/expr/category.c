/* Whether an expression names an object, and whether that is const. */
#include "dwarf/expr/check.h"

static bool is_const_type(const struct type *type)
{
    return type->is_const || (type->kind == TYPE_ARRAY && is_const_type(type->target));
}

static bool points_to_const(const struct node *node);

/* The debug information does not say which members are `mutable`. */
static bool is_const(const struct node *node)
{
    const struct node *whole = node->operands[0];
    if (is_const_type(referent(node->type)) || is_string_literal(node))
        return true;
    if (node->type->kind == TYPE_REFERENCE)
        return false;
    switch (node->kind) {
    case NODE_MEMBER:
        return is_pointer(referent(whole->type)) ? points_to_const(whole) : is_const(whole);
    case NODE_DEREFERENCE:
    case NODE_INDEX:
        return points_to_const(whole);
    case NODE_ELEMENT:
    case NODE_LOOKUP:
    case NODE_ITEM:
        return is_const(whole);
    case NODE_CONTENTS: /* A smart pointer's own const is not that of its target. */
        return !is_pointer(node->type) && is_const(whole);
    case NODE_CONDITIONAL:
        return node_is_lvalue(node) && (is_const(node->operands[1]) || is_const(node->operands[2]));
    default:
        return false;
    }
}

static bool points_to_const(const struct node *node)
{
    const struct type *type = referent(node->type);
    if (type->kind == TYPE_ARRAY)
        return is_const(node);
    if (!is_pointer(type))
        return false;
    switch (node->kind) {
    case NODE_ADDRESS:
        return is_const(node->operands[0]);
    case NODE_ADD:
    case NODE_SUBTRACT:
        return points_to_const(node->operands[0]) || points_to_const(node->operands[1]);
    case NODE_CONDITIONAL:
        return points_to_const(node->operands[1]) || points_to_const(node->operands[2]);
    default:
        return is_const_type(type->target);
    }
}

static bool is_lvalue_reference(const struct type *type)
{
    Dwarf_Die die = type->die;
    return type->kind == TYPE_REFERENCE && dwarf_tag(&die) == DW_TAG_reference_type;
}

bool node_is_lvalue(const struct node *node)
{
    switch (node->kind) {
    case NODE_VARIABLE:
    case NODE_LOCAL:
    case NODE_OBJECT:
    case NODE_THREAD_LOCAL:
    case NODE_DEREFERENCE:
    case NODE_INDEX:
    case NODE_REPEAT:
    case NODE_CONTENTS:
    case NODE_ITEM:
    case NODE_ELEMENT:
    case NODE_LOOKUP:
        return true;
    case NODE_MEMBER:
        return is_pointer(referent(node->operands[0]->type)) ||
               node->type->kind == TYPE_REFERENCE || node_is_lvalue(node->operands[0]);
    case NODE_CONDITIONAL:
        return !node->operand_type && node_is_lvalue(node->operands[1]) &&
               node_is_lvalue(node->operands[2]);
    default:
        return is_string_literal(node) || is_lvalue_reference(node->type);
    }
}

/* A call's result is a NODE_INTEGER too. */
bool node_is_null(const struct node *node)
{
    if (node->kind == NODE_INTEGER)
        return is_pointer(node->type) && node->token.kind == TOKEN_NAME;
    return node->kind == NODE_LITERAL && node->token.kind == TOKEN_INTEGER &&
           !node->type->is_character && !node->token.integer;
}

struct expr_category expr_category(const struct expr *expr)
{
    const struct node *root = expr->root;
    return (struct expr_category){
        .type = referent(root->type),
        .is_lvalue = node_is_lvalue(root),
        .is_const = is_const(root),
        .points_to_const = points_to_const(root),
        .is_null = node_is_null(root),
        .is_truth = root->kind == NODE_NOT || (root->kind >= NODE_LESS && root->kind <= NODE_OR),
        .bit_size = root->bit_size,
    };
}
