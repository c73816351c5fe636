/* The typing rules of what names, measures or casts an object. */
#include "base/suggest.h"
#include "dwarf/expr/check.h"
#include "dwarf/expr/classes.h"
#include "dwarf/source/die.h"

struct error *check_complete(const struct check *check, const struct type **type)
{
    *type = type_complete(check->arena, *type);
    if (!(*type)->is_incomplete && (*type)->kind != TYPE_UNSUPPORTED)
        return NULL;
    Dwarf_Die die = (*type)->die;
    bool is_clangs = (*type)->module && die_producer_has(&die, "clang");
    const char *hint = is_clangs ? "; clang may need -fstandalone-debug" : "";
    return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                         "the debug information does not define '%s', or not in one way%s",
                         (*type)->name, hint);
}

static struct error *result_pointed_to(const struct check *check, const struct type *pointer)
{
    if (!is_pointer(pointer))
        return check_wrong_operands(check);
    if (pointer->target->kind == TYPE_VOID)
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "a 'void *' does not say what it points to; cast it first");
    return check_result_if(check, true, type_complete(check->arena, pointer->target));
}

struct error *check_dereference(struct check *check)
{
    TRY(check_printed_dereference(check));
    return check->node->type ? NULL : result_pointed_to(check, check->left);
}

struct error *check_index(struct check *check)
{
    struct node *node = check->node;
    TRY(check_printed_index(check));
    if (node->type)
        return NULL;
    if (is_integer(check->right))
        return result_pointed_to(check, check->left);
    if (!is_integer(check->left))
        return check_wrong_operands(check);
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
    case NODE_VARIANT:
    case NODE_INDEX:
    case NODE_REPEAT:
    case NODE_CAST:
    case NODE_CONDITIONAL:
    case NODE_SLOT:
    case NODE_CONTENTS:
    case NODE_ITEM:
    case NODE_ELEMENT:
    case NODE_LOOKUP:
    case NODE_APPLY:
    case NODE_AFTER:
        return NULL;
    default:
        return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                             "%s needs an object in memory", check->node->token.text);
    }
}

struct error *check_address(struct check *check)
{
    check->node->type = type_pointer_to(check->arena, referent(check->node->operands[0]->type));
    return require_object(check);
}

struct error *check_repeat(struct check *check)
{
    const struct type *element = referent(check->node->operands[0]->type);
    TRY(require_object(check));
    TRY(check_complete(check, &element));
    struct type *array = evaluator_alloc(check->arena, sizeof *array);
    *array = *type_array_of(check->arena, element, 0);
    array->is_dynamic = true;
    return check_result_if(check, is_integer(check->right), array);
}

struct error *check_sizeof(struct check *check)
{
    struct node *node = check->node;
    node->type = type_builtin(check->arena, BUILTIN_UNSIGNED_LONG);
    node->operand_type = referent(node->operands[0]->type);
    return check_complete(check, &node->operand_type);
}

static void suggest_members(const struct type *type, struct suggestions *near, int depth)
{
    size_t count;
    const struct member *members = type_members(type, &count);
    for (size_t i = 0; i < count; i++) {
        if (members[i].name && !members[i].is_base)
            suggestions_offer(near, members[i].name);
        else if (type_has_members(members[i].type) && depth < 2)
            suggest_members(members[i].type, near, depth + 1);
    }
}

static struct error *no_such_member(const struct node *node, const struct type *type)
{
    struct suggestions near = { .typed = node->name };
    suggest_members(type, &near, 0);
    AUTO_FREE char *hint = suggestions_text(&near, "");
    return expr_error_at(node->token.position, ERROR_NOT_FOUND, "'%s' has no %s '%s'%s", type->name,
                         node->kind == NODE_BASE ? "base class" : "member", node->name, hint);
}

/* Makes the node a chain of NODE_MEMBER, one for each step. */
static void follow_path(const struct check *check, const struct member_path *path)
{
    struct node *node = check->node;
    for (;; path = path->rest) {
        node->kind = NODE_MEMBER;
        node->member = path->member;
        node->type = type_complete(check->arena, path->member->type);
        node->bit_size = type_is_scalar(node->type) ? path->member->bit_size : 0;
        if (!path->rest)
            return;
        node->operands[0] = arena_copy(&check->arena->arena, node, sizeof *node);
    }
}

static struct error *at_node(const struct check *check, struct error *error)
{
    if (error)
        error->address = check->node->token.position;
    return error;
}

static struct error *bind_base(const struct check *check, const struct type *class)
{
    struct node *node = check->node;
    const struct member_path *path;
    TRY(at_node(check, class_base_named(check->arena, class, node->name, &path)));
    Dwarf_Die die = class->die;
    if (path) {
        follow_path(check, path);
    } else if (node->kind == NODE_BASE && class->module &&
               names_qualified_matches(full_name(check->arena, class->module, &die), node->name)) {
        *node = *node->operands[0];
    }
    return NULL;
}

/* Leaves the node without a type unless the class has such a member. */
static struct error *bind_member(const struct check *check, const struct type *class)
{
    struct node *node = check->node;
    struct evaluator *arena = check->arena;
    if ((node->type = class_variant_named(class, node->name))) {
        node->kind = NODE_VARIANT;
        return NULL;
    }
    struct expr_scope scope = { arena->view, .modules = arena->modules };
    struct lookup lookup = { arena, &scope, LANGUAGE_CXX, .name = node->name };
    struct class_member found;
    TRY(at_node(check, class_lookup(&lookup, class, &found)));
    if (found.kind == MEMBER_DATA)
        follow_path(check, found.path);
    if (found.kind != MEMBER_OTHER)
        return NULL;
    if (found.die.addr == found.owner->die.addr)
        return bind_base(check, class);
    *node = (struct node){ .token = node->token, .name = node->name };
    return at_node(check, bind_declaration(&lookup, found.owner->module, &found.die, node));
}

static bool is_overloaded_arrow(const struct check *check, const struct type *class)
{
    if (is_pointer(check->left) || !check->node->has_arrow)
        return false;
    struct expr_scope scope = { check->arena->view, .modules = check->arena->modules };
    struct lookup lookup = { check->arena, &scope, LANGUAGE_CXX, .name = "operator->" };
    struct class_member found;
    return error_discard(class_lookup(&lookup, class, &found)) || found.kind != MEMBER_NONE;
}

/* As in gdb, "." and "->" each take a struct or a pointer to one. */
struct error *check_member(struct check *check)
{
    struct node *node = check->node;
    const struct type *type = is_pointer(check->left) ? check->left->target : check->left;
    if (referent(node->operands[0]->type)->kind == TYPE_ARRAY &&
        check->language == LANGUAGE_FORTRAN)
        return expr_error_at(
            node->token.position, ERROR_UNSUPPORTED,
            "a member of each element is a section, which is not supported; give a subscript");
    if (type->kind == TYPE_FUNCTION && node->operands[0]->name)
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is a function; quote a name that has a dot, as in '%s.%s'",
                             node->operands[0]->name, node->operands[0]->name, node->name);
    if (!type_has_members(type))
        return expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                             "'%s' is not a struct or union, so it has no member '%s'",
                             node->operands[0]->type->name, node->name);
    TRY(check_complete(check, &type));
    bool is_overloaded = is_overloaded_arrow(check, type);
    if (!is_overloaded)
        TRY(node->kind == NODE_BASE ? bind_base(check, type) : bind_member(check, type));
    if (node->type || !node->operands[0])
        return NULL;
    if (is_pointer(check->left) || !check_can_unwrap(check))
        return is_overloaded ? expr_error_at(node->token.position, ERROR_UNSUPPORTED,
                                             "an expression cannot call the operator-> of '%s'; "
                                             "name its members with '.'",
                                             type->name)
                             : no_such_member(node, type);
    TRY(check_unwrap(check));
    node->has_arrow = false;
    return check_member(check);
}

/* Adds to the cast's distance that from `derived` to `base`, times `sign`, if they are such. */
static struct error *add_base_offset(const struct check *check, const struct type *derived,
                                     const struct type *base, int sign)
{
    const struct member_path *path;
    TRY(at_node(check, class_base(check->arena, derived, base, &path)));
    for (; path; path = path->rest) {
        if (path->member->is_computed)
            return expr_error_at(check->node->token.position, ERROR_UNSUPPORTED,
                                 "cannot cast a pointer through a virtual base class; name its "
                                 "member, as in p->Base::member");
        check->node->number += sign * (int128_t)(path->member->bit_offset / 8);
    }
    return NULL;
}

static struct error *check_pointer_cast(const struct check *check)
{
    const struct type *from = check->left->target, *to = check->node->type->target;
    TRY(add_base_offset(check, from, to, 1));
    return add_base_offset(check, to, from, -1);
}

struct error *check_common_base(const struct check *check, struct node **pair)
{
    for (size_t i = 0; i < 2; i++) {
        const struct type *from = expr_decayed(check->arena, pair[i]->type);
        const struct type *to = expr_decayed(check->arena, pair[!i]->type);
        struct node cast = { NODE_CAST, check->node->token, { pair[i] }, .type = to };
        const struct member_path *base = NULL;
        if (is_pointer(from) && is_pointer(to)) {
            TRY(add_base_offset(&(struct check){ check->arena, .node = &cast }, from->target,
                                to->target, 1));
            TRY(class_base(check->arena, from->target, to->target, &base));
        }
        if (base)
            pair[i] = arena_copy(&check->arena->arena, &cast, sizeof cast);
    }
    return NULL;
}

struct error *check_cast(struct check *check)
{
    struct node *node = check->node;
    if (type_is_scalar(node->type))
        TRY(check_as_scalar(check));
    const struct type *from = check->left, *to = node->type;
    if (is_pointer(from) && is_pointer(to))
        return node->is_plain ? NULL : check_pointer_cast(check);
    if ((is_arithmetic(from) && is_arithmetic(to)) || (is_integer(from) && is_pointer(to)) ||
        (is_pointer(from) && is_integer(to)))
        return NULL;

    from = referent(node->operands[0]->type);
    TRY(check_complete(check, &node->type));
    const struct member_path *base;
    TRY(at_node(check, class_base(check->arena, from, node->type, &base)));
    if (base) {
        follow_path(check, base);
        return NULL;
    }
    if (node->type->size == from->size && !type_is_scalar(to))
        return NULL;
    return expr_error_at(node->token.position, ERROR_UNSUPPORTED, "cannot cast '%s' to '%s'",
                         from->name, to->name);
}
